"""The Python side of the WATERPRINT action. native/plumed_action.cpp calls its public methods."""

from math import isnan
from pathlib import Path

import numpy as np

from waterprint.arrays import Floats, Indices
from waterprint.descriptors.changes import keeps_state
from waterprint.descriptors.evaluation import Mean
from waterprint.descriptors.sharing import Halo, shared_means, summaries
from waterprint.errors import WaterprintError
from waterprint.outputs import tagged
from waterprint.readers.structures import load_structure
from waterprint.store.plan import Plan
from waterprint.system.domains import Domain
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
        plan = Plan.of(None if asked is None else asked.replace(",", " ").split(), keywords, load_structure)
        self.atoms = ListedAtoms.of(oxygens, hydrogens, solutes, centres, total)
        self.choices = plan.fitted(beads=not len(hydrogens)).choices or ()
        components = [component_name(choice.name) for choice in self.choices]
        if twice := next((name for name in components if components.count(name) > 1), None):
            raise WaterprintError(
                f"two descriptors would both be the component {twice}: rename one, as in NAME=q6"
            )
        blind = [choice.name for choice in self.choices if choice.descriptor.needs_solutes]
        if blind and len(self.atoms.ids) < total and not solutes_named:
            raise WaterprintError(
                f"{blind[0]} depends on every real atom, and {total - len(self.atoms.ids)} atoms are not "
                "listed: list the solutes in SOLUTES=, or write SOLUTES=none if the rest are virtual sites"
            )
        self.periodic, self.has_file, self.keeps_state = bool(periodic), bool(file), keeps_state(self.choices)
        self.angstroms, self.picoseconds = 10 * nanometres, picoseconds
        self.frame: Frame | None = None
        self.is_described, self.halo = False, Halo()
        path = Path(file).resolve() if file else None
        self.start(
            plan, tagged(path, f"p{replica.lstrip('.')}") if path and replica else path, bool(restart), stride
        )
        self.settings = self.recording.fitted(beads=not len(hydrogens)).settings
        return " ".join(components)

    def needs_every_stride(self) -> bool:
        return self.has_file or self.keeps_state

    def calculate(
        self,
        step: int,
        time: float,
        due: int,
        cell: Floats,
        positions: Floats,
        differentiated: Indices,
        means: Floats,
        derivatives: Floats,
    ) -> None:
        """Fill `means`, and for each column in `differentiated` the atoms' derivatives and then the box's."""
        if self.periodic and not np.count_nonzero(cell):
            raise WaterprintError("there is no box: give one, as with `plumed driver --box`, or add NOPBC")
        points = positions.reshape(-1, 3).take(self.atoms.order, axis=0) * self.angstroms
        vectors = cell.reshape(3, 3) * self.angstroms
        self.frame = (self.frame or self._first_frame(points, vectors, step)).moved(
            points, vectors, step, time * self.picoseconds
        )
        results = self._means(self.frame, [self.choices[column].name for column in differentiated], bool(due))
        blocks = iter(derivatives.reshape(len(differentiated), len(points) + 3, 3))
        for column, choice in enumerate(self.choices):
            mean, scale = results[choice.name], self.angstroms**-choice.column.length_power
            means[column] = mean.value * scale
            if mean.gradient is not None and mean.virial is not None:
                if isnan(mean.value):
                    raise WaterprintError(
                        f"{choice.name} is biased, but no molecule has enough neighbours for it"
                    )
                block = next(blocks)
                np.multiply(mean.gradient.take(self.atoms.places, axis=0), scale * self.angstroms, block[:-3])
                np.multiply(mean.virial, scale, block[-3:])

    def store_frame(self) -> None:
        assert self.frame is not None
        if not self.is_described:
            self.recording.describe(self.frame, self.atoms.rows)
        self.recording.store()

    def _means(self, frame: Frame, differentiated: list[str], due: bool) -> dict[str, Mean]:
        """A bias needs the values of these very positions; otherwise the file's, from rounded ones, serve."""
        results, choices, rows = {}, self.choices, self.atoms.rows
        self.is_described = self.keeps_state or (due and not differentiated)
        if self.is_described:
            values = self.recording.describe(frame, rows)
            found = summaries(choices, values, self.ranks)
            results = {choice.name: Mean(value) for choice, value in zip(choices, found, strict=True)}
            choices = tuple(choice for choice in choices if choice.name in differentiated)
        if choices:
            domain = Domain(frame, rows, self.ranks)
            results |= shared_means(domain, choices, self.settings, self.halo, differentiated)
        return results

    def _first_frame(self, positions: Floats, cell: Floats, step: int) -> Frame:
        listed = self.atoms.first_frame(positions, cell, self.periodic).at(step, None)
        if (frame := self.recording.continued(listed)) is listed:
            self.atoms.require_water(frame)
        self.say(f"found {frame_summary(frame)}")
        return frame
