"""The Python side of the WATERPRINT action. native/plumed_action.cpp calls its public methods."""

from pathlib import Path

import numpy as np

from waterprint.arrays import Floats, Indices
from waterprint.descriptors import gradients
from waterprint.descriptors.surroundings import Surroundings
from waterprint.descriptors.table import DESCRIPTORS, choose
from waterprint.errors import WaterprintError
from waterprint.store import layout
from waterprint.store.files import tagged
from waterprint.store.header import Header
from waterprint.store.plan import Plan
from waterprint.store.writer import Record
from waterprint.system.frame import Frame
from waterprint.system.summary import frame_summary

from ..monitor import Monitor
from .atoms import ListedAtoms
from .build import component_name


class PlumedAction(Monitor):
    def configure(
        self,
        words: str,
        oxygens: Indices,
        hydrogens: Indices,
        solutes: Indices,
        centres: Indices,
        solutes_named: int,
        total: int,
        periodic: int,
        stride: int,
        restart: int,
        nanometres: float,
        picoseconds: float,
        replica: str,
        **ranks: int,
    ) -> str:
        """Returns the components' names. `nanometres` and `picoseconds` are PLUMED's units."""
        self.join_ranks(**ranks)
        if replica:
            self.threads = 1
        if stride < 1:
            raise WaterprintError(f"STRIDE must be 1 or more, not {stride}")
        pairs = words.split("\0")
        keywords = {keyword.lower(): value for keyword, value in zip(pairs[:-1:2], pairs[1::2], strict=True)}
        file, asked = keywords.pop("file", None), keywords.pop("descriptors", None)
        self.plan = Plan.from_keywords(keywords, None if asked is None else asked.replace(",", " ").split())
        self.atoms = ListedAtoms.of(oxygens, hydrogens, solutes, centres, total)
        self.names = choose(self.plan.descriptors, beads=not len(hydrogens))
        blind = [name for name in self.names if DESCRIPTORS[name].needs_solutes]
        if blind and len(self.atoms.ids) < total and not solutes_named:
            raise WaterprintError(
                f"{blind[0]} depends on every real atom, and {total - len(self.atoms.ids)} atoms are not "
                "listed: list the solutes in SOLUTES=, or write SOLUTES=none if the rest are virtual sites"
            )
        self.stride, self.periodic = stride, bool(periodic)
        self.angstroms, self.picoseconds = 10 * nanometres, picoseconds
        self.frame: Frame | None = None
        self.record: Record | None = None
        if file:
            path = Path(file).resolve()
            self.prepare_file(tagged(path, f"p{replica.lstrip('.')}") if replica else path, bool(restart))
        return " ".join(map(component_name, self.names))

    def calculate(
        self,
        step: int,
        time: float,
        due: int,
        cell: Floats,
        positions: Floats,
        sloped: Indices,
        means: Floats,
        derivatives: Floats,
    ) -> None:
        """Fill `means`, and for each column in `sloped` the atoms' derivatives and then the box's."""
        if self.periodic and not np.count_nonzero(cell):
            raise WaterprintError("there is no box: give one, as with `plumed driver --box`, or add NOPBC")
        points = positions.reshape(-1, 3).take(self.atoms.order, axis=0) * self.angstroms
        vectors = cell.reshape(3, 3) * self.angstroms
        self.frame = (self.frame or self._first_frame(points, vectors)).moved(
            points, vectors, step, time * self.picoseconds
        )
        # A bias needs the values of these very positions; otherwise the file's, from rounded ones, serve.
        self.record = self.measure(self.frame, self.header) if due and not len(sloped) else None
        if self.record:
            results = {
                name: gradients.Mean(float(self.record[layout.summary_path(name)])) for name in self.names
            }
        else:
            around, wanted = Surroundings(self.frame), [self.names[column] for column in sloped]
            rows = None if len(self.header.rows) == len(around.oxygens) else self.header.rows
            results = gradients.means(around, rows, self.names, wanted, self.plan.settings, self.ranks)
        blocks = iter(derivatives.reshape(len(sloped), len(points) + 3, 3))
        for column, (name, mean) in enumerate(results.items()):
            scale = self.angstroms ** -DESCRIPTORS[name].length_power
            means[column] = mean.value * scale
            if mean.gradient is not None and mean.virial is not None:
                if np.isnan(mean.value):
                    raise WaterprintError(f"{name} is biased, but no molecule has enough neighbours for it")
                block = next(blocks)
                np.multiply(mean.gradient.take(self.atoms.places, axis=0), scale * self.angstroms, block[:-3])
                np.multiply(mean.virial, scale, block[-3:])

    def store_frame(self) -> None:
        assert self.frame is not None
        self.store(self.frame, self.header, self.record or self.measure(self.frame, self.header))

    def _first_frame(self, positions: Floats, cell: Floats) -> Frame:
        frame = self.atoms.first_frame(positions, cell, self.periodic, self.header_to_continue())
        self.header = Header.of(
            frame, self.plan, {"stride": str(self.stride)}, self.atoms.rows, self.atoms.ids
        )
        self.say(f"found {frame_summary(frame)}")
        return frame
