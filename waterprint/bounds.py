"""Declares and checks the numeric fields of a frozen dataclass of settings."""

from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any

from .errors import WaterprintError


def bounded(default: float | None, low: float, high: float, meaning: str) -> Any:
    """A field that takes whole numbers if `low` is an int, and also None if that is its default."""
    return field(default=default, metadata={"bounds": (low, high), "meaning": meaning})


def check_bounds(settings: Any) -> None:
    """Check each bounded field, and store it as a plain int or float."""
    for setting in fields(settings):
        value = getattr(settings, setting.name)
        if "bounds" not in setting.metadata or value is setting.default is None:
            continue
        low, high = setting.metadata["bounds"]
        whole = isinstance(low, int)
        if not isinstance(value, Integral if whole else Real) or not low <= value <= high:
            kind = "a whole number" if whole else "a number"
            raise WaterprintError(f"{setting.name} must be {kind} from {low} to {high}, not {value!r}")
        object.__setattr__(settings, setting.name, type(low)(value))
