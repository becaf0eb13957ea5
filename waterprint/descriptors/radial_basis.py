"""SOAP's radial functions: DScribe's Gaussian-type orbitals, tabulated for the kernel."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .._kernels.memory import CACHE_LINE, aligned_zeros
from ..arrays import Floats
from ..cache import cache_folder
from ..errors import WaterprintError

# DScribe's sphere ends where an atom's Gaussian has fallen to 0.001 at r_cut.
PADDING_IN_SIGMAS = float(np.sqrt(-2 * np.log(0.001)))
# Knots for each standard deviation of the narrowest function.
KNOTS_PER_WIDTH = 16


@dataclass(frozen=True, eq=False)
class RadialBasis:
    table: NDArray[np.floating]  # [knot, (value, derivative × spacing), (l, n)], padded to whole cache lines
    spacing: float
    cutoff: float
    n_max: int
    l_max: int


@lru_cache(maxsize=16)
def radial_basis(r_cut: float, n_max: int, l_max: int, sigma: float, fade: float = 0.0) -> RadialBasis:
    """What an atom at distance r adds to coefficient (n, l), apart from its solid harmonic.

    With `fade`, atoms fade out over that width, centred on the edge of DScribe's sphere. That form has
    gradients, and feeds models that magnify rounding, so its table is in double precision. The sharp form's
    is in single.
    """
    exponents, mixing = _orbitals(r_cut, n_max, l_max)
    edge = r_cut + PADDING_IN_SIGMAS * sigma
    degree = np.arange(l_max + 1)[:, None]
    eta = 1 / (2 * sigma**2)
    decay = exponents * eta / (exponents + eta)
    height = np.pi**1.5 * eta**degree / (exponents + eta) ** (degree + 1.5)
    height *= np.sqrt(np.pi * np.sqrt(8 / (2 * degree + 1)))  # the root of the power spectrum's factor

    spacing = min(1 / np.sqrt(2 * decay.max()), fade or np.inf) / KNOTS_PER_WIDTH
    cutoff = edge + fade / 2
    intervals = int(np.ceil(cutoff / spacing))
    spacing = cutoff / intervals
    r = spacing * np.arange(intervals + 2)[:, None]
    orbitals = height[:, None] * np.exp(-decay[:, None] * r**2)
    values = orbitals @ mixing.transpose(0, 2, 1)
    derivatives = (-2 * decay[:, None] * r * orbitals) @ mixing.transpose(0, 2, 1)
    if fade:
        left = np.clip((cutoff - r) / fade, 0, 1)
        weight, weight_rate = left**2 * (3 - 2 * left), -6 * left * (1 - left) / fade
        values, derivatives = values * weight, derivatives * weight + values * weight_rate

    precision, count = np.dtype(float if fade else np.float32), (l_max + 1) * n_max
    table = aligned_zeros((len(r), 2, count + -count % (CACHE_LINE // precision.itemsize)), precision)
    table[:, 0, :count], table[:, 1, :count] = np.hstack(values), np.hstack(derivatives * spacing)
    return RadialBasis(table, spacing, cutoff, n_max, l_max)


def _orbitals(r_cut: float, n_max: int, l_max: int) -> tuple[Floats, Floats]:
    """The exponents [l, k] and the orthonormalising matrices [l, n, k].

    The matrices are so ill-conditioned that only DScribe's own arithmetic reproduces its vectors. Importing
    it takes seconds, so the result is kept on disk.
    """
    from importlib.metadata import version  # slow to import, and many runs need no SOAP
    from uuid import uuid4

    makers = "-".join(version(name) for name in ("dscribe", "scipy"))
    path = cache_folder() / "bases" / f"{makers}-{r_cut!r}-{n_max}-{l_max}.npy"
    with suppress(OSError, ValueError, EOFError):
        stored = np.load(path)
        return stored[:, 0], stored[:, 1:]
    exponents, mixing = _orbitals_from_dscribe(r_cut, n_max, l_max)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{uuid4()}.npy")
        np.save(draft, np.concatenate([exponents[:, None], mixing], axis=1))
        draft.replace(path)
    return exponents, mixing


def _orbitals_from_dscribe(r_cut: float, n_max: int, l_max: int) -> tuple[Floats, Floats]:
    from dscribe.descriptors import SOAP

    try:
        with warnings.catch_warnings(action="ignore"):
            return SOAP(r_cut=r_cut, n_max=n_max, l_max=l_max, species=["O"]).get_basis_gto(
                r_cut, n_max, l_max
            )
    except ValueError:
        raise WaterprintError(
            f"{n_max} radial functions within {r_cut} Å are too alike to orthonormalise: "
            "lower n_max or raise r_cut"
        ) from None
