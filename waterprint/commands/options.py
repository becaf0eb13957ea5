"""Options that several commands share. A command's docstring adds any help that is missing here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ..errors import WaterprintError
from ..readers.options import Start, Stop, Stride, Words

if TYPE_CHECKING:
    from ..store.run import Run

__all__ = ["WHOLE", "Descriptors", "Output", "Scope", "Words", "pairs_of"]

Output = Annotated[Path | None, Parameter(alias="-o")]
Descriptors = Annotated[
    Words,
    Parameter(
        alias="-d", help="In place of the stored ones. Any other, such as q6 or mine.py:d7, is computed."
    ),
]


@Parameter(name="*", group="Molecules and frames")
@dataclass(frozen=True, kw_only=True)
class Scope:
    """What of a run a command takes.

    Parameters
    ----------
    where
        Take only the molecules that meet this, such as "solute_distance < 3.5".
    part
        Of a run in several files: a part's number, or all to pool them.
    """

    where: str | None = None
    part: str | None = None
    start: Start = None
    stop: Stop = None
    stride: Stride = 1

    @property
    def frames(self) -> slice:
        return slice(self.start, self.stop, None if self.stride == 1 else self.stride)

    def pooled(self, path: Path, descriptors: Sequence[str] = ()) -> "Run":
        """The run, for an analysis that pools its frames."""
        from ..api import opening

        run = opening.open(path, self.where, part=self.part, descriptors=descriptors, frames=self.frames)
        return opening.pooled(run)


WHOLE = Scope()


def pairs_of(words: Sequence[str]) -> dict[str, str]:
    for word in words:
        if "=" not in word:
            raise WaterprintError(f"--set takes KEY=VALUE, such as soap_sigma=1.0, not {word!r}")
    return dict(word.split("=", 1) for word in words)
