"""DADApy's side of information.py. Run by DADApy's own interpreter, it prints values and a time as JSON."""

import json
import sys
import warnings
from time import perf_counter

import numpy as np
from dadapy.feature_weighting import FeatureWeighting
from dadapy.metric_comparisons import MetricComparisons

TRIED = 3  # candidates timed in each round


def both_ways(a: np.ndarray, b: np.ndarray) -> tuple[list[float], float]:
    peer = MetricComparisons(np.hstack([a, b]), maxk=len(a) - 1, n_jobs=1)
    columns, times = list(range(peer.dims)), []
    for _ in range(2):
        start = perf_counter()
        values = peer.return_inf_imb_two_selected_coords(columns[: a.shape[1]], columns[a.shape[1] :])
        times.append(perf_counter() - start)
    return list(values), min(times)


def selection(
    x: np.ndarray, target: np.ndarray, chosen: np.ndarray, checked: np.ndarray
) -> tuple[list[float], float]:
    goal = MetricComparisons(target[:, None], maxk=len(x) - 1, n_jobs=1)
    goal.compute_distances()
    exact = MetricComparisons(x, maxk=len(x) - 1, n_jobs=1)
    values = exact.return_inf_imb_target_selected_coords(goal.dist_indices, [chosen[:k] for k in checked])[1]

    peer, random, seconds = MetricComparisons(x, n_jobs=1), np.random.default_rng(0), 0.0
    for done in range(len(chosen)):
        others = np.delete(np.arange(peer.dims), chosen[:done])
        subsets = [[*chosen[:done], column] for column in random.choice(others, TRIED)]
        start = perf_counter()
        peer.return_inf_imb_target_selected_coords(goal.dist_indices, subsets)
        seconds += (perf_counter() - start) / TRIED * len(others)
    return list(values), seconds


def weights(x: np.ndarray, target: np.ndarray) -> tuple[list[float], float]:
    peer, goal = (FeatureWeighting(own, n_jobs=1) for own in (x, target))
    rate, start = peer.return_optimal_learning_rate(goal), perf_counter()
    found = peer.return_weights_optimize_dii(goal, n_epochs=30, learning_rate=rate)
    return list(found), (perf_counter() - start) / 31


if __name__ == "__main__":
    # It takes columns with small values for duplicate points.
    warnings.filterwarnings("ignore", "There are points with neighbours at 0 distance")
    warnings.filterwarnings("ignore", "maxk option not yet available")
    jobs = {"both_ways": both_ways, "selection": selection, "weights": weights}
    values, seconds = jobs[sys.argv[1]](**np.load(sys.argv[2]))
    print(json.dumps({"values": values, "seconds": seconds}))
