"""Correlation functions in time, with their time constants."""

import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.choices import Named
from waterprint.descriptors.columns import Column
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel, map_frames
from waterprint.readers.options import Reading
from waterprint.store.condition import Condition

from ..curves import Curve
from ..results import Result
from .constants import Estimate, Resampled, correlation_time, decay_time, diffusion
from .settings import DynamicsSettings
from .sources import Read, Stored, opened
from .spool import Spool
from .sums import Sums, lags_to, summed
from .tracks import MOST_GROUPS, Followed, Selection, Tracker, frame_rows

EVERYONE = "all"
AXES = ("msd_x", "msd_y", "msd_z")


@dataclass(frozen=True, eq=False)
class Correlations:
    """Those of one group of molecules, by the names of their columns in correlations.csv.

    Attributes
    ----------
    curves : dict of Curve
        Each has a `value` and an `error` at every lag. The mean squared displacements are in Å².
    decay_times, correlation_times : dict of Estimate
        In ps: where each correlation falls to 1/e, and its integral.
    diffusion : dict of Estimate
        In Å²/ps, from msd and from each of msd_x, msd_y and msd_z.
    """

    curves: dict[str, Curve]
    decay_times: dict[str, Estimate]
    correlation_times: dict[str, Estimate]
    diffusion: dict[str, Estimate]


@dataclass(frozen=True, eq=False, repr=False)
class Dynamics(Result):
    """The result of `run_dynamics`.

    Attributes
    ----------
    lags : array
        In ps.
    groups : dict of Correlations
        "all", or each class or condition of `by` that has molecules.
    """

    drawn_by = "dynamics.page:dynamics_page"

    name: str
    frames: int
    lags: Floats
    groups: dict[str, Correlations]
    descriptors: tuple[Column, ...]
    states: tuple[str, ...]
    notes: list[str]


def run_dynamics(
    source: Any,
    settings: DynamicsSettings | None = None,
    *,
    descriptors: Iterable[Named] = (),
    where: str | None = None,
    part: str | None = None,
    reading: Reading | None = None,
    parallel: Parallel | None = None,
) -> Dynamics:
    """Compute the mean squared displacement, and the correlations of hydrogen bonds, orientation and states.

    Every frame is a time origin. The bonds' intermittent correlation is ⟨h(0) h(t)⟩ / ⟨h⟩ for a hydrogen
    and an acceptor (Luzar and Chandler, Nature 379, 55, 1996). The continuous one counts unbroken bonds.

    Parameters
    ----------
    source
        A Run or its path, or anything that `waterprint.read` takes. Its frames must be evenly spaced in time.
    settings : DynamicsSettings, optional
    descriptors : list, optional
        Those whose autocorrelation is wanted.
    where : str, optional
        Selects molecules at the time origin, as a Run's own `where` does too.
    part : str, optional
        As for `waterprint.open`.
    reading : waterprint.analyze.Reading, optional
        Such as `Reading(topology="topol.tpr", timestep=0.002)`.
    parallel : Parallel, optional

    Returns
    -------
    Dynamics

    Examples
    --------
    >>> found = run_dynamics("run.h5md", DynamicsSettings(state=["zeta > 0.5"])).groups["all"]
    >>> print(found.diffusion["msd"], found.decay_times["hbond_intermittent"])
    """
    settings = settings or DynamicsSettings()
    with opened(source, reading or Reading(), part) as frames, closing(Spool()) as spool:
        where = " and ".join(f"({text})" for text in (frames.where, where) if text)
        followed = _followed(frames, settings, descriptors, where)
        longest = len(frames) // 2 if settings.max_lag is None else settings.max_lag / frames.spacing + 1e-6
        if longest < 1:
            raise WaterprintError(f"max_lag must reach the frames' spacing, which is {frames.spacing:g} ps")
        tracker, jobs = Tracker(followed), frames.jobs(followed.names, bool(followed.parts))
        work = partial(frame_rows, followed=followed)
        for rows in map_frames(work, jobs, parallel, label="Dynamics", total=len(frames)):
            spool.append(tracker.placed(*rows))
        steps = lags_to(int(min(longest, len(frames) - 1)))
        sums = summed(spool, followed, len(frames), steps)
    if not sums:
        raise WaterprintError(f"no molecule of {frames.name} meets the selection")
    lags, notes = (steps.astype(float) * frames.spacing).round(12), list(frames.notes)
    if tracker.steps_are_ambiguous:
        sums |= {key: np.zeros_like(own) for key, own in sums.items() if key[1] in AXES}
        notes.append(
            "There is no mean squared displacement: the frames are so far apart that a molecule's step "
            "cannot be told from one to its periodic image."
        )
    if where or settings.by:
        notes.append("Molecules are selected at the time origin, and followed wherever they go.")
    found = (group for group in followed.groups if any(own == group for own, _ in sums))
    groups = {group: _correlations(sums, group, lags) for group in found}
    return Dynamics(
        frames.name, len(frames), lags, groups, followed.descriptors, tuple(settings.state), notes
    )


def _followed(
    frames: Stored | Read, settings: DynamicsSettings, descriptors: Iterable[Named], where: str
) -> Followed:
    def selection(*texts: str) -> Selection:
        condition = Condition(texts[0] if len(texts) == 1 else " and ".join(f"({text})" for text in texts))
        return Selection(condition, {word: frames.column(word).name for word in condition.words})

    columns = tuple(dict.fromkeys(map(frames.column, descriptors)))
    for column in columns:
        if not column.can_be_averaged:
            raise WaterprintError(
                f'{column.name} has no autocorrelation: follow a state, as in "{column.name} == 1"'
            )
    conditions: dict[str, str] = {}
    for word in settings.by:
        if re.search(r"[<>]|[=!]=", word):
            conditions[word] = word
        elif classes := frames.column(word).classes:
            conditions |= {label: f"{word} == {value}" for value, label in enumerate(classes)}
        else:
            raise WaterprintError(f'{word} has no classes: give conditions, as in "{word} < 1" "{word} >= 1"')
    if len(conditions) > MOST_GROUPS:
        raise WaterprintError(f"molecules can be taken apart into at most {MOST_GROUPS} groups")
    groups = {label: selection(text, *[where] * bool(where)) for label, text in conditions.items()}

    possible = {"msd", *["hbond", "reorientation"] * (not frames.beads)} if frames.has_positions else set()
    parts = set(settings.only or possible) - {"none"}
    if parts - possible or not (parts or columns or settings.state):
        lack = "hydrogens" if frames.has_positions else "positions"
        raise WaterprintError(
            f"{frames.name} holds no {lack}, which {' and '.join(sorted(parts - possible))} needs"
            if parts
            else f"there is nothing to follow in {frames.name}: name descriptors with -d, or a --state"
        )
    states = {text: selection(text) for text in settings.state}
    return Followed(
        groups or {EVERYONE: selection(where) if where else None}, columns, states, frozenset(parts)
    )


def _correlations(sums: Sums, group: str, lags: Floats) -> Correlations:
    curves = {
        name: Resampled.of(own, name.startswith("acf_")) for (of, name), own in sums.items() if of == group
    }
    decaying, coefficients = {name: curve for name, curve in curves.items() if name not in AXES}, {}
    if AXES[0] in curves:
        x, y, z = (curves[name] for name in AXES)
        curves = {"msd": x + y + z} | decaying | curves
        coefficients = {
            name: diffusion(curves[name], lags, 1 if name in AXES else 3) for name in ("msd", *AXES)
        }
        # Near where the fit ends. In a film or a pore, the mean over the axes is no coefficient.
        reached = np.array([x.whole, y.whole, z.whole])[
            :, np.argmin(np.abs(np.nan_to_num(curves["msd"].whole) - 18))
        ]
        if np.isfinite(coefficients["msd"].value) and reached.min() < 0.5 * reached.max():
            coefficients["msd"] = Estimate(np.nan, remark="the motion differs between the axes")
    return Correlations(
        {name: Curve(*curve.measure(np.copy)) for name, curve in curves.items()},
        {name: decay_time(curve, lags) for name, curve in decaying.items()},
        {name: correlation_time(curve, lags) for name, curve in decaying.items()},
        coefficients,
    )
