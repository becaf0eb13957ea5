"""Records an OpenMM simulation."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np

from waterprint.api.recording import record
from waterprint.bounds import checked
from waterprint.descriptors.choices import Named
from waterprint.readers.objects import FrameMaker
from waterprint.readers.source import Snapshot
from waterprint.readers.units import NM
from waterprint.system.labels import Atoms


class Reporter:
    """Describes the water every `interval` steps, into the file that the LAMMPS fix writes.

    Parameters
    ----------
    path : str or Path
    interval : int
        Steps between frames. Every multiple is stored, the first step of the simulation included.
    descriptors, append, **keywords
        As for `waterprint.record`. To continue a file, load the checkpoint before the first step.

    Examples
    --------
    >>> simulation.reporters.append(Reporter("run.h5md", 100))
    """

    def __init__(
        self,
        path: str | PathLike[str],
        interval: int,
        descriptors: Iterable[Named] | None = None,
        *,
        append: bool = False,
        **keywords: Any,
    ) -> None:
        self.interval = checked("the interval", interval, 1, 2**31 - 1)
        self._output, self._maker = record(path, descriptors, append=append, **keywords), FrameMaker()
        self._step: int | None = None

    def describeNextReport(self, simulation: Any) -> dict[str, Any]:
        """OpenMM reports only after a step, so the state that a run starts from is taken here."""
        step = simulation.currentStep
        if self._step is None or step < self._step:
            self._output.recording.mention(**_about(simulation))
            self.report(simulation, simulation.context.getState(getPositions=True))
        self._step = step
        return {"steps": self.interval - step % self.interval, "periodic": False, "include": ["positions"]}

    def report(self, simulation: Any, state: Any) -> None:
        from openmm import unit

        step, periodic = simulation.currentStep, simulation.system.usesPeriodicBoundaryConditions()
        positions, cell = (
            NM * np.asarray(lengths.value_in_unit(unit.nanometer))
            for lengths in (state.getPositions(asNumpy=True), state.getPeriodicBoxVectors(asNumpy=True))
        )
        snapshot = Snapshot(
            positions, cell if periodic else None, np.full(3, periodic), np.array([len(positions)])
        )
        frame = self._maker.from_arrays(snapshot, lambda: _atoms_of(simulation))
        if step % self.interval:
            self._output.resume(frame, step)
        else:
            self._output.append(frame, step, state.getTime().value_in_unit(unit.picosecond))
        self._step = step

    def close(self) -> None:
        """Make the file an ordinary one now, and not only when Python exits."""
        self._output.close()


def _atoms_of(simulation: Any) -> Atoms:
    from openmm import unit

    atoms, system = list(simulation.topology.atoms()), simulation.system
    masses = np.array([system.getParticleMass(atom.index).value_in_unit(unit.dalton) for atom in atoms])
    elements = [
        "M" if system.isVirtualSite(atom.index) else atom.element.symbol if atom.element else ""
        for atom in atoms
    ]
    # A mass of zero also marks an atom that is held in place, so masses count only where they must.
    is_frozen = (masses == 0) & ~np.isin(elements, ["M", ""])
    return Atoms(
        len(atoms),
        names=np.array([atom.name for atom in atoms]),
        residues=np.array([atom.residue.name for atom in atoms]),
        elements=np.array(elements),
        masses=None if is_frozen.any() else masses,
        bonds=np.array(
            [(first.index, second.index) for first, second in simulation.topology.bonds()], np.intc
        ),
    )


def _about(simulation: Any) -> dict[str, Any]:
    from openmm import AndersenThermostat, unit

    thermostats = [
        force.getDefaultTemperature
        for force in simulation.system.getForces()
        if isinstance(force, AndersenThermostat)
    ]
    ask = getattr(simulation.integrator, "getTemperature", next(iter(thermostats), None))
    return {"model": "an OpenMM system", "temperature": ask and ask().value_in_unit(unit.kelvin)}
