"""The whole study of a run: every analysis, for every layer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import groupby, product
from operator import itemgetter
from typing import Any

import numpy as np
from pandas import DataFrame

from waterprint.arrays import Floats
from waterprint.descriptors.families.topology import COLUMNS as OF_TOPOLOGY
from waterprint.descriptors.soap import Soap
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run

from ..results import Result
from . import analyses
from .analyses import Features, Row
from .clusters import isolated_soap
from .gather import clusters_of, oxygens_of, remeasured, soap_of, values_of
from .sampling import Environments, Sample, sample_environments
from .selection import varying
from .settings import ANALYSES, Analyses, Sampling

SCANNED: dict[str, tuple[Any, ...]] = {
    "sigma": (0.25, 0.5, 1.0),
    "r_cut": (3.7, 4.5, 5.5),
    "n_max": (10, 12),
    "l_max": (6, 8),
}
SCAN_N, SCAN_COMPONENTS = 2000, 10  # a scan repeats the dearest analysis for each setting
MOST_IN_SUBSETS = 10

Tables = Iterator[tuple[str, Iterable[Row]]]


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    """The outcome of `study_imbalance`."""

    drawn_by = "information.output:study_page"

    sample: Sample
    soap: Soap
    tables: dict[str, DataFrame] = field()  # not the inherited property
    structures: Floats | None  # the two clusters behind each row of tables["extremes"]
    notes: list[str]


def study_imbalance(
    run: Run,
    sampling: Sampling | None = None,
    wanted: Analyses | None = None,
    soap: Soap | None = None,
    progress: Callable[[str], object] = lambda _: None,
    parallel: Parallel | None = None,
) -> Study:
    """Find which order parameters and SOAP components carry the same information, in each layer of a run.

    These are the analyses of Donkor, Laio and Hassanali, with errors, and values on held-out environments.

    Parameters
    ----------
    run : Run
    sampling : Sampling, optional
        Which environments and order parameters are studied.
    wanted : Analyses, optional
        By default, all that the run allows.
    soap : Soap, optional
        By default the run's settings.
    progress : callable, optional
        Takes the name of each stage as it begins.
    parallel : Parallel, optional
        Where SOAP vectors are computed. The ranking runs in this process, on threads.

    Returns
    -------
    Study
        Its `tables` are pandas DataFrames, by analysis.

    Examples
    --------
    >>> study = study_imbalance(wp.open("run.h5md"), Sampling(descriptors=["q_tet", "d5", d7]))
    >>> study.tables["pairs"]
    """
    soap = soap or run.settings.soap
    if soap != run.settings.soap and not run.has_positions:
        raise WaterprintError(
            f"{run.path} holds no positions, so SOAP cannot be recomputed at other settings"
        )
    progress("sampling")
    sample = replace(sample_environments(run, sampling, soap.centres), parallel=parallel)
    return study_sample(sample, wanted or Analyses(), soap, progress)


def study_sample(
    sample: Sample,
    wanted: Analyses,
    soap: Soap | None = None,
    progress: Callable[[str], object] = lambda _: None,
) -> Study:
    soap = soap or sample.run.settings.soap
    if soap != sample.run.settings.soap:
        layers = {label: remeasured(sample, drawn, soap) for label, drawn in sample.layers.items()}
        sample = replace(sample, layers=layers)
    obstacles = {name: obstacle(name, sample) for name in ANALYSES if name in (wanted.only or ANALYSES)}
    chosen = [name for name, why in obstacles.items() if not why]
    left_out = [f"the analysis {name} cannot be run, as {why}" for name, why in obstacles.items() if why]
    if not chosen or (left_out and wanted.only):
        raise WaterprintError(left_out[0])
    scanned, unscanned = _scan_settings(soap) if "scan" in chosen else ([], [])
    notes = sample.notes + [f"{note[0].upper()}{note[1:]}." for note in left_out + unscanned]

    rows = defaultdict[str, list[Row]](list)
    for label, environments in sample.layers.items():
        layer = _Layer(sample, environments, soap, wanted.components, scanned)
        if constant := [name for name in sample.names if name not in layer.order.labels]:
            notes.append(f"In {label}, these are constant and are left out: {' '.join(constant)}.")
        for name in chosen:
            progress(f"{label}: {name}")
            for table, found in getattr(layer, name)():
                about = {"layer": label, "n": sample.n} | ({} if table == "pairs" else asdict(soap))
                rows[table] += [about | row for row in found]
    tables = {name: DataFrame(found) for name, found in rows.items() if found}
    structures = (
        _structures(sample, rows["extremes"]) if rows["extremes"] and sample.run.has_positions else None
    )
    return Study(sample, soap, tables, structures, notes)


def _scan_settings(base: Soap) -> tuple[list[Soap], list[str]]:
    """The settings that differ from `base` in at most one way, and why any cannot be used."""
    changed = [replace(base, **{key: value}) for key in SCANNED for value in SCANNED[key]]
    usable, notes = [], []
    for settings in dict.fromkeys([base, *changed]):
        try:
            settings.basis()
            usable.append(settings)
        except WaterprintError as error:
            notes.append(f"the scan leaves a setting out, as {error}")
    return usable, notes


def _structures(sample: Sample, extremes: list[Row]) -> Floats:
    parts = [
        clusters_of(
            sample.run, sample.layers[layer][np.ravel([(row["first"], row["second"]) for row in rows])]
        )
        for layer, rows in groupby(extremes, itemgetter("layer"))
    ]
    return np.concatenate(parts).reshape(len(extremes), 2, *parts[0].shape[1:])


def obstacle(name: str, sample: Sample) -> str | None:
    if name == "pairs":
        return "it takes two order parameters" if len(sample.names) < 2 else None
    if not sample.run.has_positions and not sample.stored_soap:
        return "the run holds neither SOAP vectors nor positions"
    if not sample.run.has_positions and name in ("four_nearest", "topology", "scan"):
        return "the run holds no positions"
    if name == "four_nearest" and "q_tet" not in sample.names:
        return "q_tet is not among the order parameters"
    if name == "subsets" and len(sample.names) > MOST_IN_SUBSETS:
        return f"it takes at most {MOST_IN_SUBSETS} order parameters"
    return None


def _halves(labels: Sequence[str], values: Floats) -> Features:
    return Features(labels, *np.split(values, 2))


@dataclass(frozen=True, eq=False)
class _Layer:
    """A method for each of ANALYSES, which yields its tables by name."""

    sample: Sample
    environments: Environments
    settings: Soap
    components: int
    scanned: list[Soap]

    @cached_property
    def order(self) -> Features:
        values = self.environments.values
        varies = np.flatnonzero(varying(values[: len(values) // 2]))
        if not len(varies):
            raise WaterprintError(
                "every order parameter is constant, as in a perfect crystal: nothing to rank"
            )
        return _halves([self.sample.names[column] for column in varies], values[:, varies])

    @cached_property
    def soap(self) -> Features:
        return self._labelled(soap_of(self.sample, self.environments, self.settings))

    @cached_property
    def curve_to_soap(self) -> list[Row]:
        return list(analyses.greedy_curve(self.order, self.soap, len(self.order.labels)))

    @cached_property
    def curves_from_soap(self) -> list[Row]:
        return list(analyses.to_each(self.soap, self.order, self.components))

    def _labelled(self, vectors: Floats) -> Features:
        return _halves(self.settings.labels(self.sample.run.beads), vectors)

    def pairs(self) -> Tables:
        yield "pairs", analyses.every_pair(self.order)

    def to_soap(self) -> Tables:
        yield "to_soap", self.curve_to_soap

    def subsets(self) -> Tables:
        yield "subsets", analyses.all_subsets(self.order, self.soap)

    def from_soap(self) -> Tables:
        yield "from_soap", self.curves_from_soap
        yield "whole_soap", analyses.whole_to_each(self.soap, self.order)

    def four_nearest(self) -> Tables:
        if "q_tet" not in self.order.labels:
            return
        clusters = clusters_of(self.sample.run, self.environments)[:, :5]
        restricted = self._labelled(isolated_soap(clusters, self.settings))
        whole = [row for row in vars(self).get("curves_from_soap", ()) if row["target"] == "q_tet"]
        for neighbours, soap, known in ("all", self.soap, whole), ("four nearest", restricted, []):
            curve = known or analyses.to_each(soap, self.order.column("q_tet"), self.components)
            yield "four_nearest", ({"neighbours": neighbours, **row} for row in curve)

    def weights(self) -> Tables:
        jobs = [("order parameters", "SOAP", self.order, self.soap, self.curve_to_soap)]
        for name, curve in groupby(self.curves_from_soap, itemgetter("target")):
            jobs.append(("SOAP", name, self.soap, self.order.column(name), list(curve)))
        for source, target, *job in jobs:
            row, columns = analyses.weighted(*job)  # type: ignore[arg-type]
            yield "weights", [{"source": source, "target": target} | row]
            yield "weighted_columns", [{"source": source, "target": target} | own for own in columns]

    def topology(self) -> Tables:
        names = [column.name for column in OF_TOPOLOGY]
        values = values_of(self.sample, self.environments, names)
        if varying(values[: len(values) // 2]).any():
            yield "topology", analyses.beside_topology(self.order, self.soap, _halves(names, values))

    def extremes(self) -> Tables:
        run, drawn = self.sample.run, self.environments
        steps, oxygens = run.steps[drawn.frames], oxygens_of(run, drawn)
        rows = list(analyses.extreme_pairs(self.soap, self.order))
        for row, end in product(rows, ("first", "second")):
            row |= {f"{end}_step": steps[row[end]], f"{end}_oxygen": oxygens[row[end]]}
        yield "extremes", rows

    def scan(self) -> Tables:
        environments, components = self.environments.thinned(SCAN_N), min(self.components, SCAN_COMPONENTS)
        for settings in self.scanned:
            layer = replace(
                self, environments=remeasured(self.sample, environments, settings), settings=settings
            )
            place = {"n": len(environments) // 2, **asdict(settings)}
            curve = analyses.greedy_curve(layer.order, layer.soap, len(layer.order.labels))
            yield "scan_to_soap", (place | row for row in curve)
            yield (
                "scan_from_soap",
                (place | row for row in analyses.to_each(layer.soap, layer.order, components)),
            )
