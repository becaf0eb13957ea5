"""Opens a stored run."""

from collections.abc import Iterable
from os import PathLike

from ..bounds import chosen_frames
from ..descriptors.choices import Named
from ..readers.structures import load_structure
from ..store.run import ALL_FRAMES, Run


def open(
    path: str | PathLike[str],
    where: str | None = None,
    *,
    part: int | str | None = None,
    descriptors: Iterable[Named] | None = None,
    frames: slice = ALL_FRAMES,
    verify: bool = False,
) -> Run:
    """Open a run's file, be it finished, still being written, or killed. This runs no stored code.

    Parameters
    ----------
    path : str or Path
    where : str, optional
        Selects molecules in each frame, as in "solute_distance < 3.5". Means and analyses honour it.
    part : int or "all", optional
        For a run that went on in run.2.h5md and so on: one of its parts, or all of them in one line.
    descriptors : list, optional
        Those that tables and analyses take, in place of the stored ones. Any other is computed when needed.
    frames : slice, optional
        The run then holds only these, as with `--start`, `--stop` and `--stride`.
    verify : bool
        Check every frame now, and leave out damaged ones. Otherwise reading such a frame is an error.

    Returns
    -------
    Run

    Examples
    --------
    >>> with wp.open("run.h5md", where="q_tet > 0.8") as run:
    ...     print(run.mean("lsi"), run["q6"][-1])
    """
    return Run(path, where, part, descriptors, verify, load_structure, frames)


def pooled(run: Run | str | PathLike[str]) -> Run:
    """A run for an analysis that pools its frames, so one in several parts must have had its part chosen."""
    opened = (run if isinstance(run, Run) else open(run)).require_chosen_part()
    chosen_frames(len(opened), ALL_FRAMES)
    return opened
