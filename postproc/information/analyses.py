"""The analyses of Donkor, Laio and Hassanali, on one layer. Each yields the rows of a table."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

import numpy as np

from waterprint.arrays import Floats

from .estimates import Estimate, Series, estimate
from .selection import Candidates, select, varying
from .space import Space
from .weights import gains, weights_for

Row = dict[str, Any]

EXTREMES_KEPT = 3  # pairs, for each order parameter and direction


@dataclass(frozen=True, eq=False)
class Features:
    """Named columns, for the training environments and for as many held-out ones."""

    labels: Sequence[str]
    training: Floats
    held_out: Floats

    def column(self, label: str) -> "Features":
        place = self.labels.index(label)
        return Features([label], self.training[:, [place]], self.held_out[:, [place]])

    @cached_property
    def series(self) -> Series:
        return Series(self.training)

    @cached_property
    def held_out_series(self) -> Series:
        return Series(self.held_out)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.of(self.training)

    def scaled(self) -> "Features":
        scales = self.training.std(axis=0)
        return Features(
            self.labels, *(own / np.where(scales, scales, 1) for own in (self.training, self.held_out))
        )

    def standardised(self, columns: Sequence[int], held_out: bool = False) -> Series:
        """Held-out environments get the scales of the training ones, which are part of what was chosen."""
        return Series(
            (self.held_out if held_out else self.training)[:, columns] / self.training[:, columns].std(axis=0)
        )


def greedy_curve(source: Features, target: Features, rounds: int) -> Iterator[Row]:
    """Δ(chosen columns → target), as one column after another is added."""
    rounds = min(rounds, len(source.candidates.indices))
    chosen = select(source.candidates, target.series.tabulated().whole, rounds).features.tolist()
    if len(target.labels) > 1:
        target.held_out_series.tabulated()
    for count in range(1, rounds + 1):
        yield {
            "count": count,
            "added": source.labels[chosen[count - 1]],
            **asdict(estimate(source.standardised(chosen[:count]), target.series)),
            **_held_out(source, chosen[:count], target),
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
                **(_held_out(source, list(subset), target) if place == 0 else {}),
            }


def to_each(source: Features, targets: Features, rounds: int) -> Iterator[Row]:
    """The greedy curve from `source` to each of the targets' columns."""
    for label in targets.labels:
        for row in greedy_curve(source, targets.column(label), rounds):
            yield {"target": label, **row}


def weighted(source: Features, target: Features, curve: Sequence[Row]) -> tuple[Row, list[Row]]:
    """Held-out Δ with weights on a greedy curve's columns, beside that curve; and each column's weight."""
    columns = [source.labels.index(row["added"]) for row in curve]
    weights, found = _with_weights(source, columns, target)
    best, last = min(curve, key=lambda row: row["imbalance"]), curve[-1]
    greedy, equal = (Estimate(row["unseen"], row["unseen_error"], row["floor"]) for row in (best, last))
    row = {"count": len(columns), "unweighted": equal.imbalance, "greedy": greedy.imbalance, **asdict(found)}
    listed = [{"column": own["added"], "weight": weight} for own, weight in zip(curve, weights, strict=True)]
    return row | {"gains": gains(found, equal, greedy)}, listed


def beside_topology(order: Features, soap: Features, topology: Features) -> Iterator[Row]:
    """Held-out Δ to and from the standardised descriptors of loops and voids."""
    order, topology = order.scaled(), topology.scaled()
    both = Features(
        [*order.labels, *soap.labels],
        *(np.hstack([getattr(own, half) for own in (order, soap)]) for half in ("training", "held_out")),
    )
    for name, other in ("order parameters", order), ("SOAP", soap):
        yield {
            "source": name,
            "target": "topology",
            **asdict(estimate(other.held_out_series, topology.held_out_series)),
        }
        yield {
            "source": "topology",
            "target": name,
            **asdict(estimate(topology.held_out_series, other.held_out_series)),
        }
    found = _with_weights(both, np.flatnonzero(varying(both.training)).tolist(), topology)[1]
    yield {"source": "both, weighted", "target": "topology", **asdict(found)}


def _with_weights(source: Features, columns: Sequence[int], target: Features) -> tuple[Floats, Estimate]:
    scales = source.training[:, columns].std(axis=0)
    weights = weights_for(source.training[:, columns], target.series.whole, None, scales)
    held_out = (source.held_out[:, columns] * (weights / scales))[:, weights > 0]
    return weights, estimate(Series(held_out), target.held_out_series)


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
                values = order.column(label).training[[first, second], 0]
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


def _held_out(source: Features, columns: Sequence[int], target: Features) -> Row:
    result = estimate(source.standardised(columns, held_out=True), target.held_out_series)
    return {"unseen": result.imbalance, "unseen_error": result.error}
