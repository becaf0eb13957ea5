"""States and checks the range of a number, with one form of message."""

from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from .errors import WaterprintError

Number = TypeVar("Number", int, float)
MOST_FRAMES = 10**9


def checked(name: str, value: Any, low: Number, high: Number) -> Number:
    """The value as a plain int or float, like `low`, if it lies from `low` to `high`."""
    whole = isinstance(low, int)
    if not isinstance(value, Integral if whole else Real) or not low <= value <= high:  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        raise WaterprintError(f"{name} must be {kind} from {low:,.10g} to {high:,.10g}, not {value!r}")
    return type(low)(value)  # type: ignore[call-overload]


def bounded(default: float | None, low: float, high: float) -> Any:
    """A field of a dataclass whose `__post_init__` calls `check_bounds`. A default of None is allowed too."""
    return field(default=default, metadata={"bounds": (low, high)})


def check_bounds(settings: Any) -> None:
    for setting in fields(settings):
        value = getattr(settings, setting.name)
        if "bounds" in setting.metadata and not (value is None and setting.default is None):
            number = checked(setting.name.rstrip("_"), value, *setting.metadata["bounds"])
            object.__setattr__(settings, setting.name, number)


def chosen_frames(count: int, frames: slice) -> range:
    """The frames that start, stop and stride leave of `count`: at least one."""
    if frames.step is not None:
        checked("stride", frames.step, 1, MOST_FRAMES)
    if not count:
        raise WaterprintError("the run has no frames yet")
    if not (chosen := range(count)[frames]):
        raise WaterprintError(f"start and stop leave none of the {count} frames")
    return chosen
