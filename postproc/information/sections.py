"""A study as sections of a page."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pandas import DataFrame

from waterprint.store.run import Run

from ..page import Section
from . import figures
from .clusters import facing
from .sampling import sample_environments
from .settings import Analyses
from .study import SCANNED, Study, obstacle, study_sample

TITLE = "Information Imbalance"
REPORT_ENVIRONMENTS = 1000  # in each layer, which keeps the report to seconds


def quick_study(run: Run) -> Study:
    """The quick analyses, for `waterprint report`."""
    sample = sample_environments(run, usual_n=REPORT_ENVIRONMENTS)
    obstacles = {name: obstacle(name, sample) for name in ("pairs", "to_soap")}
    possible = [name for name, why in obstacles.items() if not why]
    study = study_sample(sample, Analyses(only=possible or list(obstacles)))
    notes = [f"One analysis is left out: {why}." for why in obstacles.values() if why]
    return replace(
        study, notes=[*study.notes, *notes, "The command waterprint imbalance runs the whole study."]
    )


def study_sections(study: Study) -> dict[str, Section]:
    """Each section by the name that its figures are saved under."""
    tables = study.tables
    found = {"overview": _overview(study)}
    if "pairs" in tables:
        found["pairs"] = _pairs(tables["pairs"])
    if "to_soap" in tables:
        found["to_soap"] = _to_soap(tables["to_soap"], tables.get("subsets"))
    if "subsets" in tables:
        found["subsets"] = _subsets(tables["subsets"])
    if "from_soap" in tables:
        found["from_soap"] = _from_soap(tables["from_soap"], tables["whole_soap"])
        if len(study.sample.layers) > 1:
            found["layers"] = _layers(tables["from_soap"])
    if "four_nearest" in tables:
        found["four_nearest"] = _four_nearest(tables["four_nearest"])
    if "weights" in tables:
        found["weights"] = _weights(tables["weights"])
    if "topology" in tables:
        found["topology"] = _topology(tables["topology"])
    if "scan_to_soap" in tables:
        found["scan"] = _scan(study)
    if "extremes" in tables:
        for layer in study.sample.layers:
            found[f"extremes_{layer.replace(' ', '')}"] = _extremes(study, layer)
    return found


def headlines(study: Study) -> Iterator[str]:
    """The main results, as lines for a terminal."""
    lines = {
        "pairs": ((), "{source} → {target}, the closest pair"),
        "to_soap": ((), "{count} order parameters → SOAP"),
        "from_soap": (("target",), "{count} SOAP components → {target}"),
    }
    for layer in study.sample.layers:
        yield f"{layer}, N = {study.sample.n}"
        for name, (by, line) in lines.items():
            if (table := study.tables.get(name)) is not None:
                for row in best_rounds(table[table["layer"] == layer], *by).to_dict("records"):
                    held_out = f", held-out {row['unseen']:.3f}" if "unseen" in row else ""
                    value = f"{row['imbalance']:.3f} ± {row['error']:.3f}{held_out}, floor {row['floor']:.3f}"
                    yield f"  {line.format(**row):<38} {value}"


def best_rounds(curves: DataFrame, *by: str) -> DataFrame:
    """Each curve's row with the least Δ, as judged on the training environments alone."""
    return curves.loc[curves.groupby(["layer", *by], sort=False)["imbalance"].idxmin()]


def _overview(study: Study) -> Section:
    sample, soap = study.sample, study.soap
    origin = f" from each of {', '.join(sample.layers)}" if len(sample.layers) > 1 else ""
    origin += f", where {sample.run.where}" if sample.run.where else ""
    text = (
        "Δ(A → B) asks whether environments that are nearest in A are also near in B: it is about 0 if A "
        "predicts B, and about 1 if A says nothing about B. Ties in B set a floor under it. Δ depends on the "
        f"sample's size, here N = {sample.n}{origin}, with {sample.gap:.3g} ps or more between two uses of a "
        "molecule. Errors are standard errors over blocks of time. "
        "The training environments choose the columns. Held-out values come from as many others; "
        "the CSV files call them unseen."
    )
    if study.tables.keys() - {"pairs"}:
        text += (
            f" SOAP has σ = {soap.sigma:g} Å, r_cut = {soap.r_cut:g} Å, n_max = {soap.n_max} and l_max = "
            f"{soap.l_max}, centred on the {'oxygen' if soap.centres == 'O' else 'three atoms'}."
        )
    return Section(TITLE, " ".join([text, *study.notes]))


def _pairs(table: DataFrame) -> Section:
    return Section(
        "Order parameters, pair by pair",
        "A dark cell means that the row's order parameter predicts the column's; values near 1 mean that "
        f"one cannot stand in for the other. No error exceeds {table['error'].max():.3f}. The table lists "
        "each layer's closest pairs.",
        [figures.pairs_figure(table)],
        _listed(table.sort_values("imbalance").groupby("layer").head(3).sort_index(), "source", "target"),
    )


def _to_soap(table: DataFrame, subsets: DataFrame | None) -> Section:
    best = best_rounds(table)
    chosen = [
        " ".join(table[table["layer"] == row.layer]["added"][: row["count"]]) for _, row in best.iterrows()
    ]
    return Section(
        "From order parameters to SOAP",
        "Each step adds the order parameter that best helps to predict SOAP. Where the curve levels off, "
        "more add nothing, and its height there is what SOAP sees that they all miss.",
        [figures.to_soap_figure(table, subsets)],
        _listed(best.assign(chosen=chosen), "chosen"),
    )


def _subsets(table: DataFrame) -> Section:
    return Section(
        "The best subsets of order parameters",
        "Every subset was tried against SOAP. Where the best of a size beats the greedy curve by less than "
        "its error, the choice between them is chance.",
        table=_listed(table[table["best"]], "subset"),
    )


def _from_soap(table: DataFrame, whole: DataFrame) -> Section:
    first = table.groupby(["layer", "target"])["added"].agg(lambda labels: "  ".join(labels[:3]))
    best = best_rounds(table, "target").join(first.rename("first chosen"), on=["layer", "target"])
    best["all components"] = whole["imbalance"].to_numpy()
    return Section(
        "From SOAP to each order parameter",
        "Each step adds the SOAP component that best helps to predict one order parameter. Δ on the "
        "training environments is biased low, so trust the dashed curve of the held-out ones. The "
        "table gives each curve's lowest point, beside Δ from all components, unscaled.",
        [figures.components_figure(table, "layer", "target")],
        _listed(best, "target", "count", "all components", "first chosen"),
    )


def _layers(table: DataFrame) -> Section:
    return Section(
        "How deep the surface reaches",
        "The same curves, layer beside layer. A layer whose held-out curve lies on the bulk's is not told "
        "apart from it by this measure.",
        [figures.components_figure(table, "target", "layer")],
    )


def _four_nearest(table: DataFrame) -> Section:
    return Section(
        "SOAP of the four nearest molecules",
        "q_tet sees only four neighbours. The drop when SOAP is restricted to the same four shows how much "
        "the other neighbours hide.",
        [figures.components_figure(table, "layer", "neighbours", "q_tet")],
        _listed(best_rounds(table, "neighbours"), "neighbours", "count"),
    )


def _weights(table: DataFrame) -> Section:
    shown = table.round({"unweighted": 3, "greedy": 3})
    verdicts = ["weights help" if own else "weights gain nothing" for own in table["gains"]]
    return Section(
        "With a weight for each column",
        "The columns of each greedy curve get the weights that best predict its target. All values are on "
        "held-out environments: with equal weights, at the greedy curve's lowest point, and Δ with the "
        "weights. They help if Δ lies more than its error below both of the others.",
        table=_listed(shown, "source", "target", "unweighted", "greedy") | {"verdict": verdicts},
    )


def _topology(table: DataFrame) -> Section:
    return Section(
        "Local structure and topology",
        "Topology here is the persistence and the size of the loops and voids that a molecule lines, in the "
        "alpha complex. If even all the order parameters and SOAP components together, with the best "
        "weights, leave Δ far above the floor, persistence sees something that they do not. Values are "
        "held-out ones.",
        table=_listed(table, "source", "target"),
    )


def _scan(study: Study) -> Section:
    to_soap = best_rounds(study.tables["scan_to_soap"], *SCANNED)
    from_soap = best_rounds(study.tables["scan_from_soap"], *SCANNED, "target")
    return Section(
        "SOAP's settings",
        "One setting changes at a time. Each point is the held-out value where a greedy curve is lowest. "
        "The scan has its own N, so compare its points only with each other.",
        [figures.scan_figure(to_soap, from_soap, study.soap)],
    )


def _extremes(study: Study, layer: str) -> Section:
    table = study.tables["extremes"]
    rows = table[(table["layer"] == layer) & (table["close_in"] == "SOAP")].groupby("far_in").head(1)
    drawn = (
        []
        if study.structures is None
        else [figures.structures_figure(rows, facing(study.structures[rows.index]))]
    )
    shown = rows.loc[:, "far_in":].drop(columns=["first", "second"])
    return Section(
        f"Alike in SOAP, unlike in an order parameter: {layer}",
        "In each pair, one is the other's nearest neighbour in SOAP, yet they differ in the order parameter "
        "named. The central molecule is blue; dashes lead to its four nearest, and the next four are faint.",
        drawn,
        {name.replace("_", " "): column.tolist() for name, column in shown.items()},
    )


def _listed(rows: DataFrame, *columns: str) -> dict[str, list[Any]]:
    def with_error(value: str, error: str) -> list[str]:
        return [
            f"{mean:.3f}\u00a0±\u00a0{own:.3f}" for mean, own in zip(rows[value], rows[error], strict=True)
        ]

    listed = {name: rows[name].tolist() for name in ("layer", *columns)} | {
        "Δ": with_error("imbalance", "error")
    }
    if "unseen" in rows:
        listed["held-out"] = with_error("unseen", "unseen_error")
    return listed | {"floor": [f"{floor:.3f}" for floor in rows["floor"]]}
