"""The exceptions that stand for a user's mistake."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path


class WaterprintError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the cure."""


def require_folder(output: Path) -> None:
    if not output.parent.is_dir():
        raise WaterprintError(f"cannot write {output}: there is no folder {output.parent}")


def unknown(kind: str, word: object, known: Collection[str]) -> WaterprintError:
    """The error for a word that is not among the known ones."""
    alike = get_close_matches(str(word).lower(), known, n=1)
    hint = f"Did you mean {alike[0]}? " if alike else ""
    return WaterprintError(f"unknown {kind} {word!r}. {hint}The {kind}s are: {' '.join(known)}")
