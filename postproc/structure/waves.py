"""The structure factor of a frame, on its cell's own wave vectors."""

from functools import lru_cache

import finufft
import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats
from waterprint.errors import WaterprintError
from waterprint.parallel.threads import thread_count
from waterprint.system.lattice import Lattice

from ..curves import counted

PRECISION = 1e-8  # of the sums, relative to their typical size
MOST_WAVES = 2**27  # 2 million molecules up to 4 Å⁻¹
TRANSFORMS = {1: finufft.nufft1d1, 2: finufft.nufft2d1, 3: finufft.nufft3d1}


def wave_sums(points: Floats, lattice: Lattice, width: float, bins: int) -> Floats:
    """In each bin of |q|: the sum of S = |Σ exp(i q·r)|² / N, that of |q|, and the number of vectors.

    A non-uniform fast Fourier transform gives the sums in a time of order N log N.
    """
    periodic = lattice.vectors[lattice.vectors.any(axis=1)]
    if not (len(periodic) and len(points)):
        return np.zeros((3, bins))
    reciprocal, shape, places, tallies = _waves(periodic.tobytes(), width, bins)
    phases = np.ascontiguousarray((points @ reciprocal.T).T) % (2 * np.pi)
    amplitudes = TRANSFORMS[len(shape)](
        *phases, np.ones(len(points), complex), shape, eps=PRECISION, upsampfac=1.25, nthreads=thread_count()
    )
    half = amplitudes[shape[0] // 2 :].ravel()
    power = (half.real**2 + half.imag**2) / len(points)
    power[: len(power) // (shape[0] // 2 + 1)] /= 2
    return np.array([2 * counted(places, bins, power), *tallies])


@lru_cache(maxsize=1)
def _waves(cell: bytes, width: float, bins: int) -> tuple[Floats, tuple[int, ...], NDArray[np.intp], Floats]:
    """S(−q) = S(q), so only the half with a first index from 0 is binned. Its first plane holds both."""
    vectors = np.frombuffer(cell).reshape(-1, 3)
    reciprocal = 2 * np.pi * np.linalg.pinv(vectors).T
    highest = (width * bins * np.linalg.norm(vectors, axis=1) / (2 * np.pi)).astype(int)
    if (count := np.prod(2.0 * highest + 1)) > MOST_WAVES:
        raise WaterprintError(
            f"S(q) would need {count:.2g} wave vectors, and the limit is {MOST_WAVES:.2g}: lower --q-max"
        )
    indices = np.ix_(np.arange(highest[0] + 1), *(np.arange(-top, top + 1) for top in highest[1:]))
    parts = (sum(index * along for index, along in zip(indices, axis, strict=True)) for axis in reciprocal.T)
    lengths = np.sqrt(sum(part**2 for part in parts)).ravel()
    places = np.where(lengths > 0, np.minimum(lengths / width, bins), bins).astype(np.intp)
    weights = np.full(len(lengths), 2.0)
    weights[: len(lengths) // (highest[0] + 1)] = 1
    tallies = np.array([counted(places, bins, weights * lengths), counted(places, bins, weights)])
    return reciprocal, tuple((2 * highest + 1).tolist()), places, tallies
