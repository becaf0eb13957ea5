"""The analyses of Donkor, Laio and Hassanali, on one layer. Each yields the rows of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

import numpy as np

from waterprint.arrays import Floats

from .estimates import Series, estimate
from .selection import Candidates, select
from .space import Space

Row = dict[str, Any]

EXTREMES_KEPT = 3  # pairs, for each order parameter and direction


@dataclass(frozen=True, eq=False)
class Features:
    """Named columns, for the environments that selection sees and for as many that it does not."""

    labels: Sequence[str]
    seen: Floats
    unseen: Floats

    def column(self, label: str) -> "Features":
        place = self.labels.index(label)
        return Features([label], self.seen[:, [place]], self.unseen[:, [place]])

    @cached_property
    def series(self) -> Series:
        return Series(self.seen)

    @cached_property
    def unseen_series(self) -> Series:
        return Series(self.unseen)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.of(self.seen)

    def standardised(self, columns: Sequence[int], unseen: bool = False) -> Series:
        """Unseen environments get the scales of the seen ones, which are part of what was chosen."""
        return Series((self.unseen if unseen else self.seen)[:, columns] / self.seen[:, columns].std(axis=0))


def greedy_curve(source: Features, target: Features, rounds: int) -> Iterator[Row]:
    """Δ(chosen columns → target), as one column after another is added."""
    rounds = min(rounds, len(source.candidates.indices))
    chosen = select(source.candidates, target.series.tabulated().whole, rounds).features.tolist()
    if len(target.labels) > 1:
        target.unseen_series.tabulated()
    for count in range(1, rounds + 1):
        yield {
            "count": count,
            "added": source.labels[chosen[count - 1]],
            **asdict(estimate(source.standardised(chosen[:count]), target.series)),
            **_unseen(source, chosen[:count], target),
        }


def all_subsets(source: Features, target: Features) -> Iterator[Row]:
    """Δ(subset → target) for every subset, the best of each size first. Only that one is a selection."""
    columns = source.candidates.indices.tolist()
    target.series.tabulated()
    for count in range(1, len(columns) + 1):
        scored = {
            subset: estimate(source.standardised(list(subset)), target.series)
            for subset in combinations(columns, count)
        }
        for place, subset in enumerate(sorted(scored, key=lambda subset: scored[subset].imbalance)):
            yield {
                "count": count,
                "subset": " ".join(source.labels[column] for column in subset),
                "best": place == 0,
                **asdict(scored[subset]),
                **(_unseen(source, list(subset), target) if place == 0 else {}),
            }


def to_each(source: Features, targets: Features, rounds: int) -> Iterator[Row]:
    """The greedy curve from `source` to each of the targets' columns."""
    for label in targets.labels:
        for row in greedy_curve(source, targets.column(label), rounds):
            yield {"target": label, **row}


def whole_to_each(source: Features, targets: Features) -> Iterator[Row]:
    """Δ(all of `source`, as it is → each of the targets' columns)."""
    for label in targets.labels:
        yield {"target": label, **asdict(estimate(source.series, targets.column(label).series))}


def every_pair(features: Features) -> Iterator[Row]:
    series = {label: features.column(label).series for label in features.labels}
    for source, target in permutations(series, 2):
        yield {"source": source, "target": target, **asdict(estimate(series[source], series[target]))}


def extreme_pairs(soap: Features, order: Features) -> Iterator[Row]:
    """Nearest neighbours in SOAP that lie farthest apart in an order parameter, and the other way round."""
    for label in order.labels:
        spaces = {"SOAP": soap.series.whole, label: order.column(label).series.whole}
        for close, far in permutations(spaces):
            for first, second, rank in _most_at_odds(spaces[close], spaces[far]):
                values = order.column(label).seen[[first, second], 0]
                yield {
                    "close_in": close,
                    "far_in": far,
                    "rank": rank,
                    "first": first,
                    "second": second,
                    "first_value": values[0],
                    "second_value": values[1],
                }


def _most_at_odds(close: Space, far: Space) -> list[tuple[int, int, float]]:
    """Pairs with no point in common. A pair's rank is the lower of the two that its ends give it.

    By one end's rank alone, every pair would hold the same outlier, which is far from everything.
    """
    first, second = close.nearest.first, close.nearest.second
    ranks = far.tabulate()
    mutual = np.minimum(ranks[first, second], ranks[second, first])
    for point in close.nearest.crowded:
        others = np.flatnonzero(close.nearest_flags(point[None])[0])
        both = np.minimum(ranks[point, others], ranks[others, point])
        first, second = np.append(first, point), np.append(second, others[both.argmax()])
        mutual = np.append(mutual, both.max())
    pairs: list[tuple[int, int, float]] = []
    for _ in range(EXTREMES_KEPT):
        best = mutual.argmax()
        ends = int(first[best]), int(second[best])
        pairs.append((*ends, float(mutual[best]) / 2))
        mutual[np.isin(first, ends) | np.isin(second, ends)] = 0
    return pairs


def _unseen(source: Features, columns: Sequence[int], target: Features) -> Row:
    result = estimate(source.standardised(columns, unseen=True), target.unseen_series)
    return {"unseen": result.imbalance, "unseen_error": result.error}
