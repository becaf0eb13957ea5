"""Options that several commands share. A command's docstring adds any help that is missing here."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..errors import WaterprintError

Output = Annotated[Path | None, Parameter(alias="-o")]
Words = Annotated[Sequence[str], Parameter(consume_multiple=True, negative=(), show_default=False)]
Where = Annotated[
    str | None, Parameter(help='Take only the molecules that meet this, such as "solute_distance < 3.5".')
]
Start = Annotated[int | None, Parameter(help="The first frame, counted from 0, or from the end if negative.")]
Stop = Annotated[int | None, Parameter(help="The frame to stop before.")]
Stride = Annotated[int, Parameter(help="Take every so many frames.")]


def chosen_frames(count: int, frames: slice) -> range:
    """The frames that start, stop and stride leave of `count`: at least one."""
    if frames.step is not None and frames.step < 1:
        raise WaterprintError(f"stride must be 1 or more, not {frames.step}")
    if not count:
        raise WaterprintError("the run has no frames yet")
    if not (chosen := range(count)[frames]):
        raise WaterprintError(f"start and stop leave none of the {count} frames")
    return chosen
