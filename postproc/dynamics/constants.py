"""Time constants and diffusion coefficients, each with its error or the reason why there is none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from waterprint.arrays import Floats
from waterprint.uncertainty import MeanWithError, mean_with_error

DECAYED = 0.05  # where an exponential takes over, in a correlation time
RESOLVED = 0.5  # the least that a correlation may keep after one frame
CAGE = 2.0  # Å² along an axis. Nearer than that, a molecule still rattles among its neighbours
LINEAR = 0.15  # how far from 1 the exponent of a linear stretch may be


@dataclass(frozen=True)
class Estimate:
    """A value and its standard error. Where either is NaN, `remark` says why."""

    value: float
    error: float = np.nan
    remark: str = ""

    def __str__(self) -> str:
        numbers = MeanWithError(self.value, self.error, *[None] * 4).numbers
        return numbers if np.isfinite(self.value) else "none"


@dataclass(frozen=True, eq=False)
class Resampled:
    """A curve, and the same with each block of time origins left out."""

    whole: Floats
    partial: Floats

    @classmethod
    def of(cls, sums: Floats, normalised: bool = False) -> "Resampled":
        totals = sums.sum(axis=1, keepdims=True)
        above, below = np.concatenate([totals, totals - sums], axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            curves = np.where(below > 0, above / below, np.nan)
            curves = curves / curves[:, :1] if normalised else curves
        return cls(curves[0], curves[1:])

    def __add__(self, other: "Resampled") -> "Resampled":
        return Resampled(self.whole + other.whole, self.partial + other.partial)

    def measure(self, function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """A function along the last axis, and its error. The jackknife's pseudo-values are a time series."""
        with np.errstate(invalid="ignore", divide="ignore"):
            value = function(self.whole)
            found = mean_with_error((len(self.partial) - 1) * (value - function(self.partial)))
        # The lags of a curve share one verdict, or its band would have gaps.
        return value, found.rough_error if np.mean(found.is_long_enough) > 0.5 else np.nan * value

    def estimate(self, function: Callable[[Floats], Floats], remark: str = "") -> Estimate:
        value, error = map(float, self.measure(function))
        remarks = [remark, "the run is too short for an error" * bool(np.isnan(error))]
        return Estimate(value, error, "; ".join(filter(None, remarks)))


def decay_time(curve: Resampled, lags: Floats) -> Estimate:
    """Where the correlation falls to 1/e."""
    if reason := _why_none(curve.whole, lags, 1 / np.e, "1/e"):
        return Estimate(np.nan, remark=reason)
    last = int(np.argmax(curve.whole < 1 / np.e))

    def crossing(values: Floats) -> Floats:
        high, low = values[..., last - 1], values[..., last]
        share = (
            np.log(high * np.e) / np.log(high / low)
            if curve.whole[last] > 0.1
            else (high - 1 / np.e) / (high - low)
        )
        return lags[last - 1] + share * (lags[last] - lags[last - 1])

    return curve.estimate(crossing)


def correlation_time(curve: Resampled, lags: Floats) -> Estimate:
    """The integral. Beyond the last lag at which it is over 0.05, the curve goes on as an exponential."""
    if reason := _why_none(curve.whole, lags, DECAYED, f"{DECAYED}"):
        return Estimate(np.nan, remark=reason)
    last = int(np.argmax(curve.whole < DECAYED)) - 1
    first = int(np.flatnonzero(curve.whole[:last] > min(3 * curve.whole[last], 0.99))[-1])

    def integral(values: Floats) -> Floats:
        rate = np.log(values[..., first] / values[..., last]) / (lags[last] - lags[first])
        return np.trapezoid(values[..., : last + 1], lags[: last + 1]) + values[..., last] / rate

    return curve.estimate(integral)


def _why_none(values: Floats, lags: Floats, level: float, word: str) -> str:
    if not np.isfinite(values[:2]).all():
        return "it has no values, or they never change"
    if values[1] < RESOLVED:
        return f"the frames are too far apart: it falls to {values[1]:.2f} in one"
    if not (values < level).any():
        return f"it stays above {word} for {lags[np.isfinite(values)][-1]:.4g} ps"
    return ""


def diffusion(msd: Resampled, lags: Floats, axes: int) -> Estimate:
    """Einstein's coefficient, from the first linear stretch beyond the cage, of 2 to 3 times its start."""
    first = int(np.argmax(msd.whole > CAGE * axes))
    if not first:
        return Estimate(np.nan, remark="the molecules do not leave their neighbours within the lags")
    known = lags[np.isfinite(msd.whole)]
    while 2 * lags[first] <= known[-1]:
        stretch = slice(first, np.searchsorted(known, 3 * lags[first], "right"))
        times = lags[stretch]
        if len(times) > 2 and abs(np.polyfit(np.log(times), np.log(msd.whole[stretch]), 1)[0] - 1) < LINEAR:
            weights = np.zeros(len(known))
            weights[stretch] = (times - times.mean()) / (len(times) * times.var() * 2 * axes)
            remark = f"fitted from {times[0]:.4g} to {times[-1]:.4g} ps"
            return msd.estimate(lambda values: values[..., : len(known)] @ weights, remark)  # noqa: B023
        first = int(np.searchsorted(lags, 1.5 * lags[first]))
    return Estimate(np.nan, remark="the mean squared displacement has no linear stretch within the lags")
