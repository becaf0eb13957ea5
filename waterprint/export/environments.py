"""A random sample of molecules with their surroundings, as a chemiscope file."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from ..arrays import Indices
from ..bounds import checked
from ..errors import WaterprintError
from ..store.run import Run
from ..system.frame import Frame
from .molecules import Shown

RADIUS = 5.5  # Å; two shells of neighbours
FIRST_SHELL = 3.7  # Å; chemiscope highlights it
LARGEST_SAMPLE = 50_000  # a browser holds the whole file


def chemiscope_text(run: Run, frames: Sequence[int], sample: int, seed: int) -> str:
    structures: list[dict[str, Any]] = []
    parts = []
    for index, picked in _sample(run, frames, sample, seed):
        rows = run.rows_in(index)[run.selected[index]][picked]
        structures += _clusters(run.frame(index), rows)
        parts.append({name: column[picked] for name, column in run.table(slice(index, index + 1)).items()})
    properties = {}
    for name in [*run.names, "step", "time_ps", "id"]:
        values = np.concatenate([part[name] for part in parts])
        if not np.isnan(values).all():
            properties[name] = {"target": "atom", "values": values.tolist()}
            if name in run.names:
                column = run.column(name)
                properties[name]["description"] = column.meaning
                properties[name] |= {"units": column.unit} if column.unit else {}
    return json.dumps(
        {
            "meta": {"name": "Water environments"},
            "structures": structures,
            "properties": properties,
            "environments": [
                {"structure": k, "center": 0, "cutoff": FIRST_SHELL} for k in range(len(structures))
            ],
        },
        separators=(",", ":"),
    )


def _sample(run: Run, frames: Sequence[int], sample: int, seed: int) -> Iterator[tuple[int, Indices]]:
    """Frames and places among their selected molecules, drawn evenly from all that are selected."""
    sample, seed = checked("sample", sample, 1, LARGEST_SAMPLE), checked("seed", seed, 0, 2**32)
    starts = np.cumsum([0, *(run.selected[index].sum() for index in frames)])
    if not starts[-1]:
        raise WaterprintError(f"no molecule meets {run.where!r}")
    drawn = np.sort(np.random.default_rng(seed).choice(starts[-1], min(sample, starts[-1]), replace=False))
    for index, start, part in zip(
        frames, starts, np.split(drawn, drawn.searchsorted(starts[1:])), strict=False
    ):
        if len(part):
            yield index, part - start


def _clusters(frame: Frame, rows: Indices) -> Iterator[dict[str, Any]]:
    """The atoms around each water, over all periodic images. Its oxygen comes first, at the origin."""
    shown, lattice = Shown.of(frame), frame.lattice
    anchors = frame.rotated_positions[shown.anchors]
    centres = shown.atoms.searchsorted(frame.water.oxygens[rows]).astype(np.intc)
    starts, neighbours, _ = lattice.grid(anchors).pairs(centres, RADIUS)
    reach = [int(RADIUS / width + 1) if width else 0 for width in np.diagonal(lattice.vectors)]
    shifts = np.array(list(product(*(range(-count, count + 1) for count in reach)))) @ lattice.vectors
    for centre, start, end in zip(centres, starts, starts[1:], strict=False):
        near = np.union1d(neighbours[start:end], [centre])
        images = lattice.shortest(anchors[near] - anchors[centre])[:, None] + shifts
        which, image = np.nonzero(np.linalg.norm(images, axis=2) < RADIUS)
        positions = lattice.rotated_back(images[which, image]) + shown.offsets[near[which]]
        order = np.argsort(np.linalg.norm(positions, axis=1), kind="stable")
        x, y, z = positions[order].round(3).T.tolist()
        yield {
            "size": len(order),
            "names": shown.symbols[near[which]][order].tolist(),
            "x": x,
            "y": y,
            "z": z,
        }
