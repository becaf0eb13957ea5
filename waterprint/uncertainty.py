"""The one estimator of errors over time. It allows for the series' own correlation time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .errors import WaterprintError

SHORTEST = 20  # correlation times, for an error
DRIFT = 4.0  # standard errors of the slope
MOSTLY = 0.75  # of the variance
MOST_BLOCKS = 256


@dataclass(frozen=True, eq=False)
class MeanWithError:
    """Each attribute is a number, or an array if the series was one of arrays.

    Attributes
    ----------
    mean
    error
        The standard error. NaN if the series is not long enough.
    rough_error
        The same estimate for a series of any length. For a short one it may be off by a factor of three.
    correlation_time
        τ = ½ + Σ ρ(k), in the spacing of the series. Independent values have ½.
    is_long_enough
        Whether the series spans twenty correlation times.
    drifts
        Whether a straight line through it has a slope beyond chance, or accounts for most of its variance.
    """

    mean: Any
    error: Any
    rough_error: Any
    correlation_time: Any
    is_long_enough: Any
    drifts: Any

    @property
    def caveat(self) -> str:
        if not np.isfinite(self.mean):
            return "no values"
        return "still drifts" if self.drifts else "" if self.is_long_enough else "too short for an error"

    @property
    def numbers(self) -> str:
        """The mean, to the place of its error's second digit, and the error if there is one."""
        if not self.error > 0:
            return f"{self.mean:.4g}"
        digits = max(1 - int(np.floor(np.log10(self.error))), 0)
        return f"{self.mean:.{digits}f} ± {self.error:.{digits}f}"

    def __str__(self) -> str:
        return repr(self) if np.ndim(self.mean) else self.numbers + f" ({self.caveat})" * bool(self.caveat)


def mean_with_error(series: ArrayLike) -> MeanWithError:
    """Compute the mean of a time series, and a standard error that allows for its correlation.

    The variance of the mean is 2τσ²/N, with the autocorrelations summed in pairs for as long as those are
    positive (Geyer, Stat. Sci. 7, 473, 1992). The error of a short series is widened by Student's factor, so
    that two errors cover the true mean about 95% of the time.

    Parameters
    ----------
    series : (N, ...) array
        Evenly spaced in time. NaN is skipped.

    Returns
    -------
    MeanWithError
        With `mean`, `error`, `correlation_time`, `is_long_enough` and `drifts`.

    Examples
    --------
    >>> print(mean_with_error(run.mean("q_tet")))
    0.6581 ± 0.0012
    """
    values = np.asarray(series)
    if not values.ndim or values.dtype.kind not in "biuf":
        raise WaterprintError("a series must be an array of numbers, with time along its first axis")
    known = np.isfinite(values)
    return ratio_with_error(np.where(known, values, 0), known)


def ratio_with_error(above: ArrayLike, below: ArrayLike) -> MeanWithError:
    """The same for Σ above / Σ below over the first axis, such as a sum of values over their count."""
    above, below = np.broadcast_arrays(np.asarray(above, float), np.asarray(below, float))
    length, total, filled = len(above), below.sum(axis=0), np.count_nonzero(below, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.where(total > 0, above.sum(axis=0) / total, np.nan)
        if length < 2:
            nothing, no = np.full(mean.shape, np.nan)[()], np.zeros(mean.shape, bool)[()]
            return MeanWithError(mean[()], nothing, nothing, nothing, no, no)
        deviations = (above - mean * below) * (length / total)
        deviations = np.where(np.abs(deviations) > 1e-13 * np.abs(mean), deviations, 0)  # else rounding
        variance, time = _variance_and_time(deviations, filled)
        error = np.where(filled > 1, np.sqrt(variance / length), np.nan)
        is_long_enough = filled >= SHORTEST * time

        clock = (np.arange(length) - (length - 1) / 2).reshape(-1, *[1] * mean.ndim)
        slope = (clock * deviations).sum(axis=0) / (clock**2).sum()
        scatter = _variance_and_time(deviations - slope * clock, filled - 1)[0]
        explained = slope**2 * (clock**2).sum()
        drifts = explained > np.minimum(DRIFT**2 * scatter, MOSTLY * (deviations**2).sum(axis=0))
        drifts &= filled >= SHORTEST / 2
    parts = mean, np.where(is_long_enough, error, np.nan), error, time, is_long_enough, drifts
    return MeanWithError(*(part[()] for part in map(np.asarray, parts)))


def _variance_and_time(deviations: Floats, count: Any) -> tuple[Floats, Floats]:
    """N times the variance of the mean, and the correlation time. `count` of the deviations hold data."""
    length = len(deviations)
    size = 1 << (2 * length - 1).bit_length()
    power = np.abs(np.fft.rfft(deviations, size, axis=0)) ** 2
    covariances = np.fft.irfft(power, size, axis=0)[: length - length % 2] / length
    pairs = covariances[::2] + covariances[1::2]
    pairs *= np.logical_and.accumulate(pairs > 0)
    summed = np.maximum(2 * pairs.sum(axis=0) - covariances[0], covariances[0])
    time = np.where(summed > 0, summed / (2 * covariances[0]), 0.5)
    # Subtracting the mean lowers every covariance, and the window is some five correlation times to a side.
    freedom = np.maximum(count / np.maximum(8 * time - 3, 1) - 1, 1)
    student = 1 + 1.25 / freedom + 1.53 / freedom**2
    return summed * (1 + 1 / freedom) * student**2, time * (1 + 1 / freedom)


class Blocks:
    """Sums over consecutive stretches of a run's frames, so that memory does not grow with their number."""

    def __init__(self, frames: int) -> None:
        self.frames, self.count = frames, min(frames, MOST_BLOCKS)
        self.sums: dict[Any, Floats] = {}

    def add(self, place: int, terms: dict[Any, Any]) -> None:
        """Take in what the frame at `place` gives for each key."""
        for key, term in terms.items():
            if key not in self.sums:
                self.sums[key] = np.zeros((self.count, *np.shape(term)))
            self.sums[key][place * self.count // self.frames] += term

    def ratio(self, above: Any, below: Any) -> MeanWithError:
        """Of the sums under two keys. The second may be one number for each frame."""
        top, bottom = self.sums[above], self.sums[below]
        return ratio_with_error(top, bottom.reshape(bottom.shape + (1,) * (top.ndim - bottom.ndim)))

    def middles(self, clock: ArrayLike) -> Floats:
        """The mean over each block of a number that each frame has, such as its time."""
        blocks = np.arange(self.frames) * self.count // self.frames
        return np.bincount(blocks, np.asarray(clock, float)) / np.bincount(blocks)
