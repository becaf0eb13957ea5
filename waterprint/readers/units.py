"""The units that files use, in Å and ps."""

from ..errors import WaterprintError
from ..system.lattice import LENGTH_UNITS

NM, BOHR = LENGTH_UNITS["nm"], LENGTH_UNITS["bohr"]
FS = 1e-3
_FACTORS = {
    **LENGTH_UNITS,
    **dict.fromkeys(["", "a", "å", "aa", "ps", "picosecond", "degree"], 1.0),
    **{"atomic_unit": BOHR, "nanometer": NM, "fs": FS, "femtosecond": FS, "ns": 1e3, "nanosecond": 1e3},
}


def unit_factor(name: str) -> float:
    """The size of a unit that a file names. No name means Å or ps."""
    key = name.strip().lower()
    factor = _FACTORS.get(key) or _FACTORS.get(key.removesuffix("s"))
    if factor is None or key == "s":
        raise WaterprintError(f"the unit {name!r} is not known")
    return factor
