"""Records molecular dynamics in ASE."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

from ase import units

from waterprint.api.recording import record
from waterprint.descriptors.choices import Named


class Observer:
    """Describes the water each time that the dynamics calls it, into the file that the LAMMPS fix writes.

    Parameters
    ----------
    dynamics : ase.md.md.MolecularDynamics
        Or an optimiser, whose frames have no times.
    path : str or Path
    descriptors, append, **keywords
        As for `waterprint.record`. To continue a file, first set `dynamics.nsteps` to the checkpoint's step.

    Examples
    --------
    >>> dynamics.attach(Observer(dynamics, "run.h5md"), interval=100)
    """

    def __init__(
        self,
        dynamics: Any,
        path: str | PathLike[str],
        descriptors: Iterable[Named] | None = None,
        *,
        append: bool = False,
        **keywords: Any,
    ) -> None:
        self._dynamics, self._output = dynamics, record(path, descriptors, append=append, **keywords)
        described, calculator = dynamics.todict(), dynamics.atoms.calc
        self._output.recording.mention(
            model=calculator and f"ASE's {type(calculator).__name__}",
            temperature=described.get("temperature_K"),
        )
        self._final_step = None
        if append and dynamics.nsteps:  # ASE calls its observers at the start only on step 0
            self._output.resume(dynamics.atoms, dynamics.nsteps)

    def __call__(self) -> None:
        dynamics = self._dynamics
        time = dynamics.get_time() / (1000 * units.fs) if hasattr(dynamics, "get_time") else None
        if dynamics.max_steps != self._final_step:
            self._final_step = dynamics.max_steps
            self._output.expect(dynamics.max_steps)
        self._output.append(dynamics.atoms, dynamics.nsteps, time)

    def close(self) -> None:
        """Make the file an ordinary one now, and not only when Python exits."""
        self._output.close()
