"""Tells whether a simulation that starts again is the run that a file holds."""

from dataclasses import replace

import numpy as np

from ..arrays import Indices
from ..descriptors.changes import States
from ..descriptors.environment import Values
from ..system.elements import same_elements
from ..system.frame import Frame
from . import layout
from .file import RunFile
from .header import Header
from .plan import Plan
from .record import measure

RESTART_TOLERANCE = 0.02  # Å; a restart may shift atoms a little, as when constraints are applied anew
FEWEST_SHARED = 0.9  # of the atoms, between a file's last frame and a checkpoint that came after it


def as_continued(file: RunFile, asked: Header) -> Header:
    """The file's header. Format 1 kept only a structure's path, so there the run's structure stands in."""
    header = file.header
    if file.version > 1 or not (header.references and asked.references):
        return header
    settings = header.plan.settings.changed({"ice_structure": asked.plan.settings.ice_structure})
    return replace(header, plan=replace(header.plan, settings=settings), references=asked.references)


def why_other_choices(file: RunFile, asked: Header, plan: Plan) -> str | None:
    """`plan` has the descriptors behind the `asked` header."""
    if file.version == 1 and bool(file.header.references) != bool(asked.references):
        return "it has another ice_structure"
    if why := as_continued(file, asked).difference(asked):
        return why
    if file.version == 1 and asked.references and len(file.frames) and plan.positions:
        last = file.frames[-1]
        values = measure(file.frame(last), file.atoms(last).rows, plan, with_soap=False).values
        if not all(
            np.allclose(file.entry(layout.values_path(name), last), values[name], atol=1e-4, equal_nan=True)
            for name in values
        ):
            return "its values come from another ice_structure"
    return None


def why_another_run(file: RunFile, frame: Frame, rows: Indices, values: Values) -> str | None:
    if not len(file.frames):
        return None
    assert frame.step is not None
    if why := _why_other_atoms(file, frame, rows):
        return why
    if frame.step < file.steps[0]:
        return f"it starts at step {file.steps[0]}, after this run's step {frame.step}, so it is another run"
    if frame.step in file.steps and not holds(file, frame, rows, values):
        return f"its step {frame.step} has other positions, so it is another run"
    return None


def holds(file: RunFile, frame: Frame, rows: Indices, values: Values) -> bool:
    """Whether the file stored this very frame. With no positions stored, the descriptors have to tell."""
    if frame.step not in file.steps or _why_other_atoms(file, frame, rows):
        return False
    place = place_until(file, frame.step or 0)
    if file.header.plan.positions:
        stored = file.frame(place)
        _, old, new = np.intersect1d(stored.ids, frame.ids, assume_unique=True, return_indices=True)
        moves = frame.lattice.rotated(frame.positions[new] - stored.positions[old])
        return bool(np.abs(frame.lattice.shortest(moves)).max(initial=0) < RESTART_TOLERANCE)
    _, old, new = np.intersect1d(file.atoms(place).oxygen_ids, frame.oxygen_ids(rows), return_indices=True)
    return all(
        np.isclose(
            file.entry(layout.values_path(name), place)[old], own[new], 0.01, 1e-3, equal_nan=True
        ).mean()
        > 0.9
        for name, own in values.items()
        if np.isfinite(own).any()
    )


def place_until(file: RunFile, step: int) -> int:
    """The place of the last frame at or before a step; of the first, if there is none."""
    return int(file.frames[max(int(np.searchsorted(file.steps, step, "right")) - 1, 0)])


def states_at(file: RunFile, place: int, plan: Plan) -> States | None:
    """What descriptors of change remembered of a stored frame, computed again from its positions."""
    if not file.header.plan.positions:
        return None
    frame, rows = file.frame(place), file.atoms(place).rows
    rows = np.sort(rows[rows >= 0])
    stateful = tuple(choice for choice in plan.choices or () if choice.descriptor.compare)
    found = measure(frame, rows, replace(plan, choices=stateful), with_soap=False)
    return States(frame.oxygen_ids(rows), found.values)


def _why_other_atoms(file: RunFile, frame: Frame, rows: Indices) -> str | None:
    """Molecules may have come and gone since the last stored frame, but the rest must be the same."""
    stored = file.atoms(place_until(file, frame.step or 0))
    shared, old, new = np.intersect1d(stored.ids, frame.ids, assume_unique=True, return_indices=True)
    may_differ = file.header.atoms is None and frame.step not in file.steps
    if not may_differ and len(shared) < FEWEST_SHARED * max(len(stored.ids), len(frame)):
        return (
            f"it has {len(stored.ids)} atoms, not {len(frame)}"
            if len(stored.ids) != len(frame)
            else "it has other atom ids"
        )
    if not may_differ and not same_elements(stored.elements[old], frame.elements[new]):
        return "it has other elements"
    waters = np.intersect1d(stored.ids[stored.water.oxygens], frame.ids[frame.water.oxygens])
    if not np.array_equal(np.isin(waters, stored.oxygen_ids), np.isin(waters, frame.oxygen_ids(rows))):
        return "it has other selected molecules"
    return None
