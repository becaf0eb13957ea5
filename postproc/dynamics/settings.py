"""What `waterprint dynamics` can be asked for."""

from dataclasses import dataclass

from cyclopts import Parameter

from waterprint.bounds import bounded, check_bounds
from waterprint.errors import unknown
from waterprint.readers.options import Words

PARTS = ("msd", "hbond", "reorientation", "none")


@Parameter(name="*", group="Dynamics")
@dataclass(frozen=True, kw_only=True)
class DynamicsSettings:
    """What is followed in time.

    Parameters
    ----------
    only
        Any of msd, hbond and reorientation, or none. By default, all that the water allows.
    state
        Conditions, such as "zeta > 0.5", for how long molecules stay in each.
    by
        Take molecules apart by where they are at the time origin: a descriptor with classes, such as layer,
        or several conditions.
    max_lag
        The longest lag, in ps. By default half the run.
    """

    only: Words = ()
    state: Words = ()
    by: Words = ()
    max_lag: float | None = bounded(None, 1e-9, 1e12)

    def __post_init__(self) -> None:
        check_bounds(self)
        for name in ("only", "state", "by"):
            words = getattr(self, name)
            object.__setattr__(
                self, name, (words,) if isinstance(words, str) else tuple(dict.fromkeys(words))
            )
        for name in set(self.only) - set(PARTS):
            raise unknown("part", name, PARTS)
