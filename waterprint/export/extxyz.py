"""A run as extended XYZ, with each water's values on all of its atoms."""

import numpy as np

from ..store.run import Run
from .molecules import Shown
from .table import lines_of


def frame_text(run: Run, index: int) -> str:
    """The selected waters and every solute, wrapped into the cell. A solute's values are NaN."""
    frame = run.frame(index)
    shown = Shown.of(frame)
    positions = frame.wrapped(frame.positions[shown.anchors]) + shown.offsets

    # Tables by water, with a last entry for the solutes.
    selected = run.selected[index]
    rows = run.rows_in(index)[selected]
    is_kept = np.append(np.zeros(len(frame.water), bool), True)
    is_kept[rows] = True
    values = np.full((len(run.names), len(frame.water) + 1), np.nan, np.float32)
    for column, found in zip(values, run.values(index, run.names, selected).values(), strict=True):
        column[rows] = found

    kept = is_kept[shown.waters]
    columns = [shown.symbols[kept], *positions[kept].T.round(6), frame.ids[shown.atoms[kept]]]
    comment = [
        "Properties=species:S:1:pos:R:3:id:I:1" + "".join(f":{name}:R:1" for name in run.names),
        'pbc="{}"'.format(" ".join("T" if flag else "F" for flag in frame.pbc)),
        f"step={frame.step}",
    ]
    if frame.cell.any():
        comment.insert(0, 'Lattice="{}"'.format(" ".join(map(str, frame.cell.ravel()))))
    if frame.origin.any():
        comment.append('Origin="{}"'.format(" ".join(map(str, frame.origin))))
    if frame.time is not None:
        comment.append(f"time_ps={frame.time}")
    lines = lines_of([*columns, *values[:, shown.waters[kept]]], " ", "nan")
    return f"{kept.sum()}\n{' '.join(comment)}\n{lines}"
