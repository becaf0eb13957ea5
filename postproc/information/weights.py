"""A weight for each column, so that the weighted distance best predicts a target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waterprint.arrays import Floats, evenly_spaced
from waterprint.bounds import checked
from waterprint.errors import WaterprintError

from .checks import FEWEST_POINTS, checked_tables
from .descent import descend
from .estimates import FEWEST_FOR_ERROR, Estimate, Series, estimate
from .selection import Candidates, checked_target, select, varying
from .space import Space

BLOCKS = 20  # of rows, some of which are held out
GREEDY_ROUNDS, GREEDY_ROWS = 20, 5000


@dataclass(frozen=True, eq=False)
class Weights:
    """The outcome of `fit_weights`.

    Attributes
    ----------
    weights : (d,) array
        For the standardised columns; the largest is 1. `scales` are the standard deviations.
    weighted, unweighted, greedy : Estimate or None
        The exact Δ on the held-out rows: with these weights, with equal ones, and for the best greedy choice.
    """

    weights: Floats
    scales: Floats
    weighted: Estimate | None = None
    unweighted: Estimate | None = None
    greedy: Estimate | None = None

    @property
    def gains(self) -> bool:
        weighted, unweighted, greedy = self.weighted, self.unweighted, self.greedy
        return bool(weighted and unweighted and greedy and gains(weighted, unweighted, greedy))

    def __str__(self) -> str:
        kept = f"{np.count_nonzero(self.weights)} of {len(self.weights)} columns have a weight."
        if not (self.weighted and self.unweighted and self.greedy):
            return f"{kept} No rows were held out."
        return (
            f"{kept} On held-out rows, Δ is {self.weighted.imbalance:.3f} ± {self.weighted.error:.3f}, "
            f"against {self.unweighted.imbalance:.3f} with equal weights and {self.greedy.imbalance:.3f} for "
            "the greedy choice."
        ) + " The weights gain nothing." * (not self.gains)


def gains(weighted: Estimate, *others: Estimate) -> bool:
    """Whether it beats the best of the others by more than its error."""
    return weighted.imbalance + weighted.error < min(other.imbalance for other in others)


def fit_weights(
    x: ArrayLike, target: ArrayLike, most_columns: int | None = None, held_out: float = 0.2
) -> Weights:
    """Find the weights w that minimise Δ(w·x → target), for the standardised columns of `x`.

    A softmax over each row's 32 nearest stands in for its nearest neighbour, which makes Δ differentiable
    (Wild, Laio and others, arXiv:2411.00851). The descent needs no learning rate.

    Parameters
    ----------
    x : (N, d) array
    target : (N,) or (N, k) array
        It is left as it is. N is at most 32,000.
    most_columns : int, optional
        Eliminate the columns of least weight until this many remain.
    held_out : float
        The share of the rows, in blocks, that is kept for judging the result. None are if that is under 50.

    Returns
    -------
    Weights
        With `weights`, and the held-out `weighted`, `unweighted` and `greedy` Δ. Print it for a verdict.

    Examples
    --------
    >>> print(fit_weights(soap, cn, most_columns=10))
    """
    table, goal = checked_tables(x=x, target=target)
    checked_target(goal)
    if most_columns is not None:
        checked("most_columns", most_columns, 1, 10**9)
    blocks = np.arange(len(table)) * BLOCKS // len(table)
    is_held_out = (
        np.diff(np.floor(np.arange(BLOCKS + 1) * checked("held_out", held_out, 0.0, 0.9) + 1e-9))[blocks] > 0
    )
    is_held_out &= is_held_out.sum() >= FEWEST_FOR_ERROR and (~is_held_out).sum() >= FEWEST_POINTS
    training = table[~is_held_out]
    if not len(used := np.flatnonzero(varying(training))):
        raise WaterprintError("every column of x is constant, so there is nothing to weigh")
    scales, weights, space = np.ones(table.shape[1]), np.zeros(table.shape[1]), Space(goal[~is_held_out])
    scales[used] = table.std(axis=0, dtype=float)[used]
    weights[used] = weights_for(training[:, used], space, most_columns, scales[used])
    if not is_held_out.any():
        return Weights(weights, scales)

    few = evenly_spaced(len(training), GREEDY_ROWS)
    rounds = min(most_columns or GREEDY_ROUNDS, GREEDY_ROUNDS, int(varying(training[few]).sum()))
    selection = select(
        Candidates.of(training[few]),
        space if len(few) == len(training) else Space(goal[~is_held_out][few]),
        rounds,
    )
    chosen = selection.features[: selection.imbalances.argmin() + 1]
    rest, truth = table[is_held_out] / scales, Series(goal[is_held_out])
    spaces = (rest * weights)[:, weights > 0], rest[:, used], rest[:, chosen]
    return Weights(weights, scales, *(estimate(Series(own), truth) for own in spaces))


def weights_for(columns: NDArray, target: Space, most_columns: int | None, scales: Floats) -> Floats:
    return descend((columns - columns.mean(axis=0, dtype=float)) / scales, target.tabulate(), most_columns)
