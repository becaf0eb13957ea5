"""The exceptions that stand for a user's mistake."""

from collections.abc import Collection
from difflib import get_close_matches


class WaterprintError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the cure."""


def unknown(kind: str, word: object, known: Collection[str]) -> WaterprintError:
    """The error for a word that is not among the known ones."""
    alike = get_close_matches(str(word).lower(), known, n=1)
    hint = f"Did you mean {alike[0]}? " if alike else ""
    return WaterprintError(f"unknown {kind} {word!r}. {hint}The {kind}s are: {' '.join(known)}")


class DamagedError(WaterprintError):
    """A frame fails its checksum. If `may_retry`, opening the file again leaves such frames out."""

    def __init__(self, message: str, may_retry: bool = False) -> None:
        super().__init__(message)
        self.may_retry = may_retry
