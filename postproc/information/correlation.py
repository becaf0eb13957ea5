"""The order parameters' correlation time. A molecule drawn twice within it is often its own neighbour."""

import numpy as np

from waterprint.arrays import Floats, evenly_spaced
from waterprint.store.run import Run

from .regions import Regions

UNCORRELATED = 0.2  # the correlation below which two uses of a molecule count as two environments
ORIGINS, MOST_MOLECULES = 3, 2000


def correlation_time(run: Run, names: list[str], regions: Regions, times: Floats) -> tuple[float, bool]:
    """The ps after which a molecule's order parameters have lost their correlation, and whether they do.

    It follows the median order parameter, in the region where that is slowest, over lags that double.
    """
    columns, span = evenly_spaced(run.width, MOST_MOLECULES), float(np.ptp(times))
    origins = {
        index: regions.values(run, index, columns, names)
        for index in evenly_spaced(len(run) // 2, ORIGINS).tolist()
    }
    lag, before = 1, (0.0, 1.0)
    while starts := [index for index in origins if index + lag < len(run)]:
        is_kept = np.concatenate(
            [run.selected[k][columns] & (run.ids[k][columns] == run.ids[k + lag][columns]) for k in starts]
        )
        first, places = (np.concatenate([origins[k][part] for k in starts]) for part in (0, 1))
        later, later_places = map(
            np.concatenate, zip(*(regions.values(run, k + lag, columns, names) for k in starts), strict=True)
        )
        is_kept &= np.isfinite(first + later).all(axis=1) & (places == later_places)
        groups = [is_kept & (places == region) for region in regions.within(None)]
        correlation = max(
            (_median_correlation(first[own], later[own]) for own in groups if own.sum() >= 100), default=0.0
        )
        time = float(np.mean([times[k + lag] - times[k] for k in starts]))
        if correlation < UNCORRELATED:
            return float(np.interp(UNCORRELATED, (correlation, before[1]), (time, before[0]))), True
        lag, before = 2 * lag, (time, correlation)
    return 1.001 * span, False


def _median_correlation(first: Floats, later: Floats) -> float:
    first, later = first - first.mean(axis=0), later - later.mean(axis=0)
    norms = np.sqrt((first**2).sum(axis=0) * (later**2).sum(axis=0))
    return float(np.median((first * later).sum(axis=0)[norms > 0] / norms[norms > 0])) if norms.any() else 0.0
