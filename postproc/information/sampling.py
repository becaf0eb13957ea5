"""Draws environments from a run: at random, spread over time, and equally many from each layer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from waterprint.arrays import Flags, Floats, evenly_spaced
from waterprint.descriptors.choices import choose
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run

from ..phases import SPLIT
from .correlation import correlation_time
from .estimates import BLOCKS, FEWEST_FOR_ERROR
from .regions import NAMES, Regions
from .settings import Sampling
from .space import Rows

USUAL_N = 5000
MOST_FRAMES = 20_000  # read in search of a thin layer's environments
RAREST_LAYER = 0.01  # of the environments
ASSUMED_STEP = 0.001  # ps; short for most simulations, which errs toward a wider gap
UNTIMED = "The frames have no times, so a step counts as 1 fs; waterprint analyze takes --timestep."
SHORT_RUN = 5.0  # ps; blocks of a shorter run are not independent


@dataclass(frozen=True, eq=False)
class Environments:
    """Molecules at moments. In a sample, the training half comes first, and each half is in order of time."""

    frames: Rows
    columns: Rows  # of `run[name]`
    values: Floats  # a column for each order parameter

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: Rows | slice) -> "Environments":
        return Environments(self.frames[rows], self.columns[rows], self.values[rows])

    def thinned(self, n: int) -> "Environments":
        """At most `n` in each half."""
        half = len(self) // 2
        kept = np.arange(min(n, half)) * half // min(n, half)
        return self[np.concatenate([kept, half + kept])]


@dataclass(frozen=True, eq=False)
class Sample:
    """The outcome of `sample_environments`."""

    run: Run
    names: list[str]
    n: int
    layers: dict[str, Environments]
    stored_soap: bool
    notes: list[str]  # what was left out, and what limits the result
    gap: float = 0.0  # ps
    parallel: Parallel | None = None


@dataclass(frozen=True, eq=False)
class _Draw:
    """One layer's eligible environments with the least random keys: a uniform sample, in bounded memory."""

    keys: Floats
    kept: Environments
    found: int = 0
    undefined: int = 0

    def joined(self, keys: Floats, found: Environments, undefined: int, wanted: int) -> "_Draw":
        keys = np.concatenate([self.keys, keys])
        both = Environments(
            *map(np.concatenate, zip(vars(self.kept).values(), vars(found).values(), strict=True))
        )
        least = np.argsort(keys, kind="stable")[:wanted]
        return _Draw(keys[least], both[least], self.found + len(found), self.undefined + undefined)


def sample_environments(
    run: Run, sampling: Sampling | None = None, soap_centres: str | None = None, usual_n: int = USUAL_N
) -> Sample:
    """Draw 2 N environments from each layer of a run: N to select on, and N to hold out.

    A molecule with an undefined order parameter, or with no SOAP on `soap_centres`, is left out and counted.

    Parameters
    ----------
    run : Run
        Its `where` picks the molecules.
    sampling : Sampling, optional
    soap_centres : {"O", "molecule", "atoms"}, optional
        By default the run's.
    usual_n : int
        N, unless `sampling` sets it.

    Returns
    -------
    Sample
        Its `layers` give each environment's frame, its column of `run[name]`, and its (2 N, names) `values`.

    Examples
    --------
    >>> bulk = sample_environments(wp.open("run.h5md"), Sampling(n=1000)).layers["bulk"]
    """
    run.require_chosen_part()
    sampling = sampling or Sampling()
    if not len(run):
        raise WaterprintError(f"{run.path} has no frames yet")
    if sampling.stored_soap and run.soap is None:
        raise WaterprintError(f"{run.path} holds no SOAP vectors: it was written with `soap_sample none`")
    stored = run.soap is not None and (sampling.stored_soap or not run.has_positions)
    sampling = replace(sampling, descriptors=_order_parameters(run, sampling.descriptors), stored_soap=stored)
    wanted = 2 * (sampling.n or usual_n)
    regions, notes = Regions.of(run), []
    if sampling.gap is None:
        gap, has_decayed = correlation_time(run, list(sampling.descriptors or ()), regions, _times(run))
        sampling = replace(sampling, gap=gap)
        if not has_decayed and len(run) > 1:
            notes.append("The molecules keep their order for the whole run, so each is used only once.")
    is_whole = (soap_centres or run.settings.soap.centres) != "O"
    draws = _draw_enough(run, sampling, is_whole, wanted, regions)

    needed = 2 * (sampling.n or FEWEST_FOR_ERROR)
    usable = [layer for layer in _populated(draws, sampling) if draws[layer].found >= 2 * FEWEST_FOR_ERROR]
    fullest = max(draws, key=lambda layer: (draws[layer].found, layer))
    named = [layer for layer in draws if layer in (sampling.layers or ())]
    for layer in sorted({*named, *usable} or {fullest}):
        if draws[layer].found < needed:
            raise WaterprintError(_too_few(run, sampling, layer, draws[layer], needed))
    notes += [SPLIT] * regions.is_split
    for layer, draw in draws.items():
        name = NAMES[layer].capitalize()
        if draw.undefined:
            notes.append(f"{name}: passed over {draw.undefined} environment(s) with an undefined value.")
        if draw.found and layer not in usable:
            notes.append(f"{name} is left out, with only {draw.found} environments.")
    n = min(len(draws[layer].kept) for layer in usable) // 2
    layers = {NAMES[layer]: _halved(draws[layer].kept[: 2 * n]) for layer in usable}
    return Sample(
        run,
        list(sampling.descriptors or ()),
        n,
        layers,
        stored,
        notes + _notes_on_time(run),
        sampling.gap or 0.0,
    )


def _order_parameters(run: Run, asked: Sequence[str] | None) -> list[str]:
    stored = [name for name in run.names if run.column(name).is_order_parameter]
    if asked is None:
        asked = stored if len(stored) >= 2 or not run.has_positions else _with_defaults(run, stored)
    names = [run.column(named).name for named in ([asked] if isinstance(asked, str) else asked)]
    if not names:
        raise WaterprintError(f"{run.path} has no order parameters to compare")
    if len(set(names)) < len(names):
        raise WaterprintError(f"{max(names, key=names.count)} is asked for more than once")
    return names


def _with_defaults(run: Run, stored: list[str]) -> list[str]:
    return list(dict.fromkeys([*(choice.name for choice in choose(None, run.beads)), *stored]))


def _populated(draws: dict[int, _Draw], sampling: Sampling) -> list[int]:
    """The layers asked for, or else those with a real share. A passing bubble must not set the bulk's N."""
    least = RAREST_LAYER * sum(draw.found for draw in draws.values())
    return [layer for layer, draw in draws.items() if sampling.layers or draw.found >= least]


def _draw_enough(
    run: Run, sampling: Sampling, whole: bool, wanted: int, regions: Regions
) -> dict[int, _Draw]:
    """Read few frames of a long run, and more only if a layer falls short."""
    per_frame = run.header.sample_size if sampling.stored_soap else run.width
    frames = min(max(20 * wanted // per_frame, 2 * BLOCKS), 400, len(run))
    draws = _draw(run, sampling, whole, wanted, frames, regions)
    thinnest = max(min(draws[layer].found for layer in _populated(draws, sampling)), 1)
    exhausted = not sampling.stored_soap and np.ptp(_times(run)) < frames * (sampling.gap or 0)
    if thinnest >= wanted or frames == len(run) or exhausted:
        return draws
    return _draw(
        run, sampling, whole, wanted, min(2 * frames * wanted // thinnest, MOST_FRAMES, len(run)), regions
    )


def _draw(
    run: Run, sampling: Sampling, whole: bool, wanted: int, frames: int, regions: Regions
) -> dict[int, _Draw]:
    random, names = np.random.default_rng(sampling.seed), list(sampling.descriptors or ())
    visited = evenly_spaced(len(run), frames)
    times, gap = _times(run)[visited], (sampling.gap or 0) * (1 - 1e-6)
    # Molecules take turns, so that every frame gives some.
    free_from = random.choice(times[times <= times[0] + gap], run.width)
    nothing = _Draw(np.empty(0), Environments(visited[:0], visited[:0], np.empty((0, len(names)))))
    draws = dict.fromkeys(regions.within(sampling.layers), nothing)
    soap = run.soap if sampling.stored_soap else None
    for index, time in zip(visited.tolist(), times, strict=True):
        columns = np.arange(run.width) if soap is None else soap.columns[index]
        due = (free_from[columns] <= time) & (columns >= 0)
        free_from[columns[due]] = time + gap
        due &= run.selected[index][columns]
        if not len(columns := columns[due]):
            continue
        values, layers = regions.values(run, index, columns, names)
        defined = np.isfinite(values).all(axis=1)
        if soap is not None:
            defined &= np.isfinite(soap.vectors[index][due, 0])
        elif whole and run.has_positions and run.atoms(index).water.owners is None:
            defined &= _holds_two_hydrogens(run, index, columns)
        found, keys = Environments(np.full(len(columns), index), columns, values), random.random(len(columns))
        for layer, draw in draws.items():
            if (inside := layers == layer).any():
                rows = np.flatnonzero(inside & defined)
                draws[layer] = draw.joined(keys[rows], found[rows], int(inside.sum()) - len(rows), wanted)
    return draws


def _holds_two_hydrogens(run: Run, index: int, columns: Rows) -> Flags:
    return np.diff(run.frame(index).hydrogens.start)[run.rows_in(index)[columns]] == 2


def _halved(drawn: Environments) -> Environments:
    """Blocks of time go in turn to the training half and the held-out one, so both feel any drift."""
    half = len(drawn) // 2
    sizes = np.repeat([len(block) for block in np.array_split(np.arange(half), BLOCKS)], 2)
    is_held_out = np.repeat(np.arange(2 * BLOCKS) % 2, sizes)
    return drawn[np.argsort(drawn.frames, kind="stable")[np.argsort(is_held_out, kind="stable")]]


def _is_timed(run: Run) -> bool:
    return bool((np.diff(run.times) > 0).all() and np.isfinite(run.times[0]))


def _times(run: Run) -> Floats:
    return run.times if _is_timed(run) else run.steps.astype(float) * ASSUMED_STEP


def _notes_on_time(run: Run) -> list[str]:
    if not _is_timed(run):
        return [UNTIMED]
    if (span := np.ptp(run.times)) < SHORT_RUN:
        return [f"The run spans only {span:.3g} ps, so the errors miss any slower variation."]
    return []


def _too_few(run: Run, sampling: Sampling, layer: int, draw: _Draw, needed: int) -> str:
    count = draw.found
    among = f" that meet {run.where!r}" if run.where else ""
    among += " with a stored SOAP vector" if sampling.stored_soap else ""
    among += f" (and {draw.undefined} with an undefined value)" if draw.undefined else ""
    if count >= 2 * FEWEST_FOR_ERROR:
        cure = f"Set n to at most {count // 2}, or a shorter gap, or run for longer"
    else:
        cure = (
            "Run for longer, or set a shorter gap"
            if count
            else "Check the layers, the descriptors and the selection"
        )
    cure += "" if _is_timed(run) else f". {UNTIMED[:-1]}"
    return (
        f"too few environments in {NAMES[layer]}: using a molecule at most every {sampling.gap:.3g} ps, the "
        f"run gives {count}{among}, and {needed} are needed, half of them to be held out. {cure}"
    )
