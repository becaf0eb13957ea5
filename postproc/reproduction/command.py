"""`waterprint reproduce`."""

import signal
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from waterprint.commands.options import Output, Words

from .scales import SCALES


def reproduce(
    *,
    scale: Literal["quick", "large", "papers"] = "quick",
    only: Words = (),
    output: Output = None,
    estimate: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Redo both papers, and set their claims beside the results. The same command again resumes.

    Parameters
    ----------
    scale
        quick takes about an hour on two cores. large gives the atomistic models the second paper's 4287
        molecules. papers also has the first paper's nanoseconds.
    only
        Any of slabs, melting, sizes, models, lambda, together, open and alpha. By default, all.
    output
        The folder; by default, reproduction-SCALE.
    estimate
        Print the cost, and stop.
    """
    from .study import reproduce_at

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the jobs stop too
    reproduce_at(SCALES[scale], output or Path(f"reproduction-{scale}"), only, estimate)
