"""Reads the arguments of `fix ID group waterprint`."""

import re
from dataclasses import dataclass
from pathlib import Path

from waterprint.descriptors.contract import Setting
from waterprint.errors import WaterprintError, unknown
from waterprint.readers.structures import load_structure
from waterprint.store.plan import Plan, keywords

OWN_KEYWORDS = ("file", "append", "descriptors", "types", "background", "per_atom")
USAGE = "fix ID group waterprint STRIDE [file PATH] [descriptors NAME ...] [keyword value ...]"


@dataclass(frozen=True)
class FixLine:
    stride: int
    plan: Plan
    path: Path | None
    append: bool
    oxygen_types: list[str]
    hydrogen_types: list[str]
    background: bool
    per_atom: bool


def parse_fix_line(words: list[str]) -> FixLine:
    if not words or not words[0].isdecimal() or not 0 < int(words[0]) < 2**31:
        raise WaterprintError(f"the stride must be a whole number of steps above 0: {USAGE}")
    given = _by_keyword(words[1:])
    descriptors, types = given.pop("descriptors", None), given.pop("types", [])
    values = {keyword: value for keyword, (value,) in given.items()}
    path, append = values.pop("file", None), values.pop("append", "no")
    if len(types) > 2 or not all(re.fullmatch(r"\d+(,\d+)*", word) for word in types):
        raise WaterprintError(
            "types takes the oxygens' type numbers and perhaps the hydrogens', as in `types 1,3 2`, "
            f"not {' '.join(types)}"
        )
    oxygen_types, hydrogen_types = (re.findall(r"\d+", word) for word in [*types, "", ""][:2])
    appends = Setting("append", False).accepted(append)
    if appends and path is None:
        raise WaterprintError("append needs a file")
    background = Setting("background", False).accepted(values.pop("background", "no"))
    per_atom = Setting("per_atom", True).accepted(values.pop("per_atom", not background))
    if background and (per_atom or path is None):
        raise WaterprintError("background needs a file, and cannot give per-atom values")
    return FixLine(
        int(words[0]),
        Plan.of(descriptors, values, load_structure),
        None if path is None else Path(path).resolve(),
        appends,
        oxygen_types,
        hydrogen_types,
        background,
        per_atom,
    )


def _by_keyword(words: list[str]) -> dict[str, list[str]]:
    """A list runs to the next keyword; any other keyword takes one word, whatever that is."""
    known = [*OWN_KEYWORDS, *keywords()]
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
