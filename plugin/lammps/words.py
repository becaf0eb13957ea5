"""Reads the arguments of `fix ID group waterprint`."""

from dataclasses import dataclass
from pathlib import Path

from waterprint.errors import WaterprintError, unknown
from waterprint.store.plan import KEYWORDS, Plan, yes_or_no

OWN_KEYWORDS = ("file", "append", "descriptors", "types")
USAGE = "fix ID group waterprint STRIDE [file PATH] [descriptors NAME ...] [keyword value ...]"


@dataclass(frozen=True)
class FixLine:
    stride: int
    plan: Plan
    path: Path | None
    append: bool
    types: tuple[int, ...]  # the oxygens', and perhaps the hydrogens'


def parse_fix_line(words: list[str]) -> FixLine:
    if not words or not words[0].isdecimal() or not 0 < int(words[0]) < 2**31:
        raise WaterprintError(f"the stride must be a whole number of steps above 0: {USAGE}")
    given = _by_keyword(words[1:])
    descriptors, types = given.pop("descriptors", None), given.pop("types", [])
    values = {keyword: value for keyword, (value,) in given.items()}
    path, append = values.pop("file", None), values.pop("append", "no")
    if len(types) > 2 or len(set(types)) < len(types) or not all(word.isdecimal() for word in types):
        raise WaterprintError(
            f"types takes the oxygens' type number and perhaps the hydrogens', not {' '.join(types)}"
        )
    try:
        appends = yes_or_no(append)
    except KeyError:
        raise WaterprintError(f"append takes yes or no, not {append!r}") from None
    if appends and path is None:
        raise WaterprintError("append needs a file")
    return FixLine(
        int(words[0]),
        Plan.from_keywords(values, descriptors),
        None if path is None else Path(path).resolve(),
        appends,
        tuple(map(int, types)),
    )


def _by_keyword(words: list[str]) -> dict[str, list[str]]:
    """A list runs to the next keyword; any other keyword takes one word, whatever that is."""
    known = [*OWN_KEYWORDS, *KEYWORDS]
    given: dict[str, list[str]] = {}
    while words:
        keyword, *words = words
        if keyword not in known:
            raise unknown("keyword", keyword, known)
        if keyword in given:
            raise WaterprintError(f"{keyword} is given twice")
        length = 1
        if keyword in ("descriptors", "types"):
            length = next((place for place, word in enumerate(words) if word in known), len(words))
        given[keyword], words = words[:length], words[length:]
        if not given[keyword]:
            raise WaterprintError(f"{keyword} needs a value")
    return given
