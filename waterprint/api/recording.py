"""Records the frames of any engine's loop."""

import sys
import weakref
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Indices
from ..descriptors.choices import Named
from ..descriptors.environment import Values
from ..errors import WaterprintError
from ..readers.objects import FrameMaker
from ..readers.structures import load_structure
from ..store.plan import Plan
from ..store.recording import Recording
from ..system.frame import Frame
from ..system.summary import frame_summary


class Output:
    """A run's file that is being written. `waterprint.record` makes one."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self._maker = recording, FrameMaker()
        self._latest: Frame | None = None
        self._close = weakref.finalize(self, recording.close)  # also when Python exits

    def append(self, system: Any, step: int | None = None, time: float | None = None) -> Values:
        """Describe a frame, and store it at once.

        Parameters
        ----------
        system : Frame, ase.Atoms or MDAnalysis.AtomGroup
            A group picks the waters to store. Atoms may come and go between calls.
        step : int, optional
            By default the frame's own, or else one more than the last. If it goes back, a new file begins.
        time : float, optional
            In ps; by default the frame's own.

        Returns
        -------
        dict of (waters,) arrays
            The values that were stored.
        """
        return self._take(system, step, time, may_be_due=True)

    def resume(self, system: Any, step: int) -> None:
        """Say from which checkpoint a restarted run goes on. Later frames of the file move to a side file."""
        self._take(system, step, None, may_be_due=False)

    def expect(self, final_step: int) -> None:
        """Say at which step the run means to stop, for `waterprint watch`."""
        self.recording.expect(final_step)

    def close(self) -> None:
        self._close()

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self, system: Any, step: int | None, time: float | None, may_be_due: bool) -> Values:
        if not self._close.alive:
            raise WaterprintError("this recording is closed")
        frame, rows = self._frame(system, step, time)
        values = self.recording.describe(frame, rows)
        self.recording.store(may_be_due)
        self._latest = frame
        return values

    def _frame(self, system: Any, step: int | None, time: float | None) -> tuple[Frame, Indices]:
        frame, atoms = self._maker(system)
        latest, step = self._latest, frame.step if step is None else step
        if step is None:
            step = self.recording.next_step() if latest is None else (latest.step or 0) + 1
        if not isinstance(step, int | np.integer):
            raise WaterprintError(f"a step is a whole number, not {step!r}")
        frame = frame.at(int(step), frame.time if time is None else float(time))
        if latest is None:
            frame = self._maker.template = self.recording.continued(frame)
            _say(f"found {frame_summary(frame)}")
        elif step == latest.step and not np.array_equal(frame.positions, latest.positions):
            raise WaterprintError(
                f"step {step} has come already, with other positions: give each frame its own"
            )
        rows = np.arange(len(frame.water), dtype=np.intc)
        return frame, rows if atoms is None else rows[np.isin(frame.water.oxygens, atoms)]


def record(
    path: str | PathLike[str],
    descriptors: Iterable[Named] | None = None,
    *,
    append: bool = False,
    **keywords: Any,
) -> Output:
    """Start a run's file, to which any engine's loop adds frames.

    It is the file that the LAMMPS fix writes: readable while it grows, and whole after a kill.

    Parameters
    ----------
    path : str or Path
        An existing file is kept under a backup name.
    descriptors : list, optional
        As for `describe`; by default the standard eight.
    append : bool
        Continue the file, if there is one. Append the checkpoint's own frame first, or give it to `resume`.
    **keywords
        Those of the fix: settings such as `lsi_cutoff=3.8`, what to store, such as `soap_sample="none"`,
        and `title`, `model` and `temperature` (K) for the record.

    Returns
    -------
    Output
        Use it in a `with` block, or call its `close`.

    Examples
    --------
    >>> with wp.record("run.h5md", descriptors=["q_tet", d7]) as out:
    ...     for step in range(0, 10_000, 100):
    ...         out.append(atoms, step=step, time=0.002 * step)
    ...         dynamics.run(100)
    """
    return Output(
        Recording(Plan.of(descriptors, keywords, load_structure), Path(path).resolve(), append, _say)
    )


def _say(line: str) -> None:
    print(f"Waterprint: {line}", file=sys.stderr)
