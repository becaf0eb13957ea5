"""Options that several commands share. A command's docstring adds any help that is missing here."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..errors import WaterprintError
from ..readers.options import Start, Stop, Stride, Words

__all__ = ["Descriptors", "Output", "Part", "Start", "Stop", "Stride", "Where", "Words", "pairs_of"]

Output = Annotated[Path | None, Parameter(alias="-o")]
Where = Annotated[
    str | None, Parameter(help='Take only the molecules that meet this, such as "solute_distance < 3.5".')
]
Part = Annotated[
    str | None, Parameter(help="Of a run in several files: a part's number, or all to pool them.")
]
Descriptors = Annotated[
    Words,
    Parameter(
        alias="-d", help="In place of the stored ones. Any other, such as q6 or mine.py:d7, is computed."
    ),
]


def pairs_of(words: Sequence[str]) -> dict[str, str]:
    for word in words:
        if "=" not in word:
            raise WaterprintError(f"--set takes KEY=VALUE, such as soap_sigma=1.0, not {word!r}")
    return dict(word.split("=", 1) for word in words)
