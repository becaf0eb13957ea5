"""Donkor, Laio and Hassanali: order parameters and SOAP, in the bulk and at the surface of a slab."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pandas import DataFrame, concat, read_csv

from ..jobs import Job
from . import runs
from .parts import Claim, Part, listed, plus_minus
from .scales import Scale

TENSIONS = {"TIP4P/2005": "67.98 ± 0.74", "TIP3P": "47.29 ± 0.40"}  # the paper's, in mN/m
PLACES = {"bulk": "bulk", "layer 1": "surface"}
GAP = 0.5  # ps between two uses of a molecule; the scales' lengths are planned for it
LEVEL = 0.02  # a curve has levelled off once it is this near its least value
SELECTION_SECONDS = 14  # for 20 of 4410 components, on 5000 environments


@dataclass(frozen=True)
class Studies:
    """The jobs on one model's slab."""

    slab: Job
    profile: Job
    narrow: Job  # σ 0.25 Å
    wide: Job  # σ 1 Å
    atoms: Job  # σ 1 Å, with the three atoms' SOAP side by side
    layers: Job  # those between the surface and the bulk


def slab_part(scale: Scale, model: str) -> Part:
    slab = runs.slab(scale, model)
    file, stem = f"{slab.output}/run.h5md", f"results/{Path(slab.output).name}"

    def study(name: str, selections: int, words: str) -> Job:
        sample = ["--n", scale.environments, "--components", scale.components, "--gap", GAP]
        seconds = 10 + SELECTION_SECONDS * selections * (scale.environments / 5000) ** 2
        return Job(f"{stem}-{name}", ["imbalance", file, *sample, *words.split()], seconds, 10, [slab], 8)

    both = "--layers 1 4 --only to_soap from_soap"
    studies = Studies(
        slab,
        Job(f"{stem}-profile", ["surface", file], 10, needs=[slab]),
        study("sigma-0.25", 24, f"--sigma 0.25 {both} pairs four_nearest weights topology extremes"),
        study("sigma-1", 17, f"--sigma 1 {both}"),
        study("atoms", 2, "--sigma 1 --centres atoms --layers 1 4 --only to_soap"),
        study("layers", 4, "--sigma 0.25 --layers 2 3 --descriptors cn rho_voro --only from_soap"),
    )
    return Part(
        "slabs",
        f"Order parameters and SOAP in {model}",
        f"A slab of {scale.slab_molecules} molecules at 300 K: {scale.slab.duration:g} ps after "
        f"{scale.slab.equilibration:g} ps, and {scale.environments} environments in each layer. Errors are "
        "standard errors from blocks of time. As in the paper, Δ is that of the environments that chose the "
        "columns; in brackets is Δ on as many others. The paper's values of Δ are for TIP4P/2005.",
        [studies.profile, studies.narrow, studies.wide, studies.atoms, studies.layers],
        lambda folder: [
            *_surface_claims(folder, studies, model),
            *_to_soap_claims(folder, studies),
            *_from_soap_claims(folder, studies),
            *_pair_claims(folder, studies),
            *_further_claims(folder, studies),
        ],
        lambda folder: _figures(folder, studies),
    )


def _figures(folder: Path, studies: Studies) -> dict[str, list[Path]]:
    narrow, wide = folder / studies.narrow.output, folder / studies.wide.output
    return {
        "The density profile": [folder / studies.profile.output / "density.png"],
        "Figures 2 and 3: order parameters → SOAP, at σ 1 and 0.25 Å": [
            wide / "to_soap.png",
            narrow / "to_soap.png",
        ],
        "Figure 4: SOAP → order parameters, at σ 1 and 0.25 Å": [
            wide / "from_soap.png",
            narrow / "from_soap.png",
        ],
        "Figure 5: environments alike in SOAP, and not in an order parameter": [narrow / "extremes_bulk.png"],
        "Figure 6: layer by layer": [narrow / "layers.png", folder / studies.layers.output / "layers.png"],
        "Figure 7: pairs of order parameters": [narrow / "pairs.png"],
    }


def _surface_claims(folder: Path, studies: Studies, model: str) -> Iterator[Claim]:
    tension = plus_minus(*runs.average(folder, studies.slab, "Surface tension"), digits=1)
    yield Claim("§2.1", "Surface tension, mN/m", TENSIONS[model], tension)
    density = _table(folder, studies.profile, "profile").set_index("depth")["density"]
    dip = density.loc[2.0:5.0].idxmin()
    yield Claim(
        "S1", "Depth of the density's first minimum, in bins of 0.25 Å", "about 3.0 Å", f"{dip:.1f} Å"
    )


def _to_soap_claims(folder: Path, studies: Studies) -> Iterator[Claim]:
    for sigma, job, count, paper in [
        (1, studies.wide, 3, ("about 0.45", "about 0.35")),
        (0.25, studies.narrow, 5, ("about as at σ 1", "nearer the bulk's than at σ 1")),
    ]:
        for (layer, place), value in zip(PLACES.items(), paper, strict=True):
            curve, where = _table(folder, job, "to_soap", layer=layer), f"{place}, σ {sigma} Å"
            best = _least(curve)
            yield Claim(
                "2", f"{count} order parameters → SOAP, {where}", value, _shown(curve.iloc[count - 1])
            )
            if sigma == 1:
                side_by_side = _table(folder, studies.atoms, "to_soap", layer=layer).iloc[count - 1]
                yield Claim(
                    "2", "The same, with the SOAP of O, H₁ and H₂ side by side", value, _shown(side_by_side)
                )
            yield Claim(
                "2", f"The least Δ, {where}", f"with {count}", f"{_shown(best)}, with {best['count']}"
            )
            favoured = "rho_voro and d_ice, never lsi" + "; q_tet gains" * (place == "surface")
            yield Claim("3", f"The first {count} chosen, {where}", favoured, " ".join(curve["added"][:count]))


def _from_soap_claims(folder: Path, studies: Studies) -> Iterator[Claim]:
    for layer, place in PLACES.items():
        curves = _table(folder, studies.narrow, "from_soap", layer=layer)
        narrow, wide = (
            _least_of_each(curves),
            _least_of_each(_table(folder, studies.wide, "from_soap", layer=layer)),
        )
        ranked = listed({name: _shown(row) for name, row in narrow.sort_values("imbalance").iterrows()})
        paper = "cn easiest; d_ice, d5 and rho_voro easy; q_tet and lsi hard; n_hb hardest"
        yield Claim("4", f"SOAP → each order parameter, {place}, σ 0.25 Å", paper, ranked)
        gains = 1 - narrow["imbalance"] / wide["imbalance"]
        gain = (
            f"{gains.max():.0%}, for {gains.idxmax()}; the least is {gains.min():.0%}, for {gains.idxmin()}"
        )
        yield Claim("4", f"The largest fall in Δ from σ 1 to 0.25 Å, {place}", "up to 50%", gain)
        level = curves[curves["imbalance"] <= curves["target"].map(narrow["imbalance"]) + LEVEL]
        counts = level.groupby("target")["count"].min()
        quantity = f"Components to come within {LEVEL} of the least Δ, {place}"
        yield Claim("4", quantity, "10 to 20", f"{counts.min()} to {counts.max()}")
    nearest = _least_of_each(_table(folder, studies.narrow, "four_nearest", layer="bulk"), "neighbours")
    ours = listed({name: _shown(row) for name, row in nearest.iterrows()})
    yield Claim(
        "5",
        "SOAP → q_tet, bulk, from all neighbours or the four nearest",
        "four nearest: completely predictive",
        ours,
    )
    for target in ("cn", "rho_voro"):
        both = [_table(folder, job, "from_soap", target=target) for job in (studies.narrow, studies.layers)]
        layers = _least_of_each(concat(both, ignore_index=True), "layer").sort_index()
        ours = listed({name: _shown(row) for name, row in layers.iterrows()})
        yield Claim("6", f"SOAP → {target}, by layer", "only layer 1 differs from the bulk", ours)


def _pair_claims(folder: Path, studies: Studies) -> Iterator[Claim]:
    for (layer, place), paper in zip(PLACES.items(), ("about 0.7", "a little lower"), strict=True):
        best = _least(_table(folder, studies.narrow, "pairs", layer=layer))
        ours = f"{best['source']} → {best['target']}, {_shown(best)}"
        yield Claim("7", f"The closest pair, {place}", f"cn and d5, {paper}", ours)
    pair = _table(folder, studies.narrow, "pairs", layer="bulk", source="q_tet", target="rho_voro")
    yield Claim("7", "q_tet → rho_voro, bulk", "near 1", _shown(pair.iloc[0]))


def _further_claims(folder: Path, studies: Studies) -> Iterator[Claim]:
    """What the paper did not ask. These are on held-out environments."""
    for layer, place in PLACES.items():
        rows = _table(folder, studies.narrow, "weights", layer=layer).to_dict("records")
        ours = {
            f"{row['source']} → {row['target']}": f"{_shown(row)}; greedy {row['greedy']:.3f}" for row in rows
        }
        yield Claim("", f"With weights, {place}, σ 0.25 Å", "not tested", listed(ours))
        rows = _table(folder, studies.narrow, "topology", layer=layer).to_dict("records")
        ours = {f"{row['source']} → {row['target']}": _shown(row) for row in rows}
        yield Claim("", f"Local structure and topology, {place}, σ 0.25 Å", "not tested", listed(ours))


def _table(folder: Path, job: Job, name: str, **having: str) -> DataFrame:
    table = read_csv(folder / job.output / f"{name}.csv")
    return table[(table[list(having)] == list(having.values())).all(axis=1)]


def _least(rows: DataFrame) -> Any:
    return rows.loc[rows["imbalance"].idxmin()]


def _least_of_each(rows: DataFrame, by: str = "target") -> DataFrame:
    return rows.loc[rows.groupby(by, sort=False)["imbalance"].idxmin()].set_index(by)


def _shown(row: Any) -> str:
    return plus_minus(row["imbalance"], row["error"]) + (f" ({row['unseen']:.3f})" if "unseen" in row else "")
