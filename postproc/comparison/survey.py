"""Each descriptor's series and distribution, in bins that several runs share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from waterprint.api.opening import pooled
from waterprint.arrays import Floats, evenly_spaced
from waterprint.descriptors.columns import Column
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run
from waterprint.store.summary import bin_edges
from waterprint.uncertainty import Blocks, MeanWithError, mean_with_error

from ..curves import Curve, bin_of, counted
from ..results import Result
from ..streaming import Molecules, clock_of, map_molecules, molecules_in, sampled_frames

BINS = 60
PROBED_FRAMES, PROBED_VALUES = 9, 100_000  # of each run, to decide the bins
Pair = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Surveyed:
    """One run of a `Survey`, by descriptor.

    Attributes
    ----------
    means : dict of MeanWithError
    series : dict of (frames,) arrays
        Each frame's mean or other summary, at the times or steps in `clock`.
    distributions : dict of Curve
        Probability densities, in the survey's bins.
    joint : dict of (bins, bins) arrays
        Probability densities, by pair of descriptors.
    shares : dict of (times, classes) arrays
        For descriptors with classes, at the times or steps in `block_clock`.
    """

    clock_name: str
    clock: Floats
    series: dict[str, Floats]
    means: dict[str, MeanWithError]
    distributions: dict[str, Curve]
    joint: dict[Pair, Floats]
    block_clock: Floats
    shares: dict[str, Floats]


@dataclass(frozen=True, eq=False, repr=False)
class Survey(Result):
    """The result of `compare_descriptors`.

    Attributes
    ----------
    runs : dict of Surveyed
        By name.
    edges : dict of arrays
        The bins of each descriptor.
    against : array or None
        The number given for each run.
    """

    drawn_by = "comparison.page:survey_page"

    columns: list[Column]
    edges: dict[str, Floats]
    runs: dict[str, Surveyed]
    against: Floats | None
    against_label: str
    notes: list[str]


def compare_descriptors(
    runs: Mapping[str, Run | str | Path],
    *,
    joint: Sequence[Sequence[Any]] = (),
    against: Sequence[float] = (),
    label: str = "",
    max_frames: int | None = None,
    parallel: Parallel | None = None,
) -> Survey:
    """Set the means and the distributions of several runs' descriptors side by side, with their errors.

    Parameters
    ----------
    runs : dict of Run, str or Path
        By name. The descriptors are those among the `names` of every run.
    joint : list of pairs, optional
        Descriptors whose joint distribution is wanted, such as [("q_tet", "d5")].
    against : list of float, optional
        A number for each run to plot the means against. By default the temperatures, if the runs state them.
    label : str, optional
        What that number is.
    max_frames : int, optional
        A longer run is sampled evenly.
    parallel : Parallel, optional

    Returns
    -------
    Survey

    Examples
    --------
    >>> found = compare_descriptors({"cold": "a.h5md", "warm": "b.h5md"}, joint=[("q_tet", "d5")])
    >>> print(found.runs["cold"].means["q_tet"])
    """
    opened = {name: pooled(run).narrowed() for name, run in runs.items()}
    if not opened or any(isinstance(pair, str) or len(pair) != 2 for pair in joint):
        raise WaterprintError("give at least one run, and two descriptors for each joint distribution")
    first = next(iter(opened.values()))
    shared = [name for name in first.names if all(name in run.names for run in opened.values())]
    for run in opened.values():
        pairs = [(run.column(one).name, run.column(other).name) for one, other in joint]
    columns = [
        first.column(name) for name in dict.fromkeys([*shared, *(name for pair in pairs for name in pair)])
    ]
    numbers, label = _abscissa(opened, against, label)
    names = [column.name for column in columns]
    probes = [
        _probe(run, index, names)
        for run in opened.values()
        for index in evenly_spaced(len(run), PROBED_FRAMES)
    ]
    edges = {
        own.name: bin_edges(own, np.concatenate([probe[own.name] for probe in probes]), BINS)
        for own in columns
    }
    found = {
        name: _surveyed(run, columns, edges, pairs, max_frames, parallel) for name, run in opened.items()
    }
    return Survey(columns, edges, found, numbers, label, _differences(opened, names))


def _abscissa(runs: Mapping[str, Run], against: Sequence[float], label: str) -> tuple[Floats | None, str]:
    if len(against):
        if len(against) != len(runs) or not np.isfinite(against).all():
            raise WaterprintError(f"--against needs {len(runs)} numbers, one for each run")
        return np.array(against, float), label or "Given value"
    temperatures = [run.header.plan.about.get("temperature") for run in runs.values()]
    if None in temperatures or len(set(temperatures)) < max(len(runs), 2):
        return None, ""
    return np.array(temperatures, float), "Temperature (K)"


def _probe(run: Run, index: int, names: list[str]) -> dict[str, Floats]:
    values = molecules_in(run, index, names).values
    return {name: own[:: 1 + len(own) // PROBED_VALUES].copy() for name, own in values.items()}


def _differences(runs: Mapping[str, Run], names: list[str]) -> list[str]:
    """A descriptor may have one name, and other settings."""
    notes = []
    for name in names:
        found = [(run.choice(name), run) for run in runs.values()]
        keys = {setting.name for choice, _ in found if choice for setting in choice.descriptor.settings} - {
            "soap_centres"
        }
        settings = {tuple(run.settings.keywords().get(key) for key in keys) for _, run in found}
        definitions = {(run.column(name).recipe, run.column(name).source_hash) for _, run in found}
        if len(settings) > 1 or len(definitions) > 1:
            notes.append(name)
    return [f"The runs differ in the settings or the code behind {', '.join(notes)}."] if notes else []


def _surveyed(
    run: Run,
    columns: list[Column],
    edges: dict[str, Floats],
    pairs: list[Pair],
    max_frames: int | None,
    parallel: Parallel | None,
) -> Surveyed:
    frames, names = sampled_frames(run, max_frames), list(edges)
    blocks, summaries = Blocks(len(frames)), np.empty((len(columns), len(frames)))
    joint = {pair: np.zeros([len(edges[name]) - 1 for name in pair]) for pair in pairs}
    work = partial(_frame_terms, columns=columns, edges=edges, pairs=pairs)
    for place, (means, terms, counts) in enumerate(
        map_molecules(work, run, frames, names, parallel, "Distributions")
    ):
        summaries[:, place] = means
        blocks.add(place, terms)
        for total, own in zip(joint.values(), counts, strict=True):
            total += own
    widths = {name: own[1] - own[0] for name, own in edges.items()}
    clock_name, clock = clock_of(run)
    with np.errstate(invalid="ignore", divide="ignore"):
        return Surveyed(
            clock_name,
            clock[frames],
            dict(zip(names, summaries, strict=True)),
            dict(zip(names, map(mean_with_error, summaries), strict=True)),
            {name: Curve.of(blocks.ratio(name, ("known", name)), 1 / widths[name]) for name in names},
            {
                (a, b): own / (blocks.sums["known", a, b].sum() * widths[a] * widths[b])
                for (a, b), own in joint.items()
            },
            blocks.middles(clock[frames]),
            {
                own.name: blocks.sums[own.name] / blocks.sums["known", own.name][:, None]
                for own in columns
                if own.classes
            },
        )


def _frame_terms(
    molecules: Molecules, columns: list[Column], edges: dict[str, Floats], pairs: list[Pair]
) -> tuple[list[float], dict[Any, Any], list[Floats]]:
    values = molecules.values
    places = {name: bin_of(values[name], own) for name, own in edges.items()}
    terms: dict[Any, Any] = {name: counted(places[name], len(own) - 1) for name, own in edges.items()}
    terms |= {("known", name): np.isfinite(values[name]).sum() for name in edges}
    counts = []
    for first, second in pairs:
        shape = len(edges[first]), len(edges[second])  # with the bins for the rest
        flat = np.bincount(places[first] * shape[1] + places[second], minlength=shape[0] * shape[1])
        counts.append(flat.reshape(shape)[:-1, :-1].astype(float))
        terms["known", first, second] = np.isfinite(values[first] + values[second]).sum()
    return [column.summarise(values[column.name])[0] for column in columns], terms, counts
