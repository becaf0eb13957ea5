"""Finds the weights that minimise a soft imbalance, by Adam on their logarithms, which have no scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from waterprint._kernels import weights as kernels
from waterprint.arrays import Floats

from .products import map_row_blocks
from .space import Rows

NEIGHBOURS, SOFTNESS = 32, 0.3
STEPS, ROWS_IN_A_STEP = 200, 512
STRIDE = 0.15  # the first change of a logarithm. It falls to nothing over the steps
NEGLIGIBLE = 3e-3  # of the largest weight
THINNING = 0.7  # the share of the steps over which columns are eliminated


@dataclass(frozen=True, eq=False)
class SoftImbalance:
    """Standardised columns in single precision, padded for the kernels, and the target's doubled ranks."""

    x: NDArray[np.float32]
    ranks: NDArray[np.uint16]

    @classmethod
    def of(cls, columns: NDArray, ranks: NDArray[np.uint16]) -> "SoftImbalance":
        padded = np.zeros(
            (len(columns), -(-columns.shape[1] // kernels.PADDING) * kernels.PADDING), np.float32
        )
        padded[:, : columns.shape[1]] = columns
        return cls(padded, ranks)

    def __call__(self, weights: Floats, rows: Rows) -> tuple[float, Floats]:
        """Its mean over some rows, and the derivatives with respect to the weights' logarithms."""
        squares, count = np.zeros(self.x.shape[1], np.float32), len(self.x)
        squares[: len(weights)] = weights**2
        norms = self._squared @ squares

        def share(own: Rows) -> tuple[float, NDArray]:
            near = kernels.nearest_rows(
                (self.x[own] * squares) @ self.x.T, norms, own, min(NEIGHBOURS, count - 1)
            )
            return kernels.soft_loss(
                self.x, squares, own, near, self.ranks[own[:, None], near] / count, SOFTNESS
            )

        losses, gradients = zip(*map_row_blocks(share, rows, 4 * count), strict=True)
        total = np.sum(gradients, axis=0, dtype=float)[: len(weights)]
        return sum(losses) / len(rows), 2 * weights**2 * total / len(rows)

    @cached_property
    def _squared(self) -> NDArray[np.float32]:
        return self.x**2


def descend(columns: NDArray, ranks: NDArray[np.uint16], most_columns: int | None = None) -> Floats:
    """From equal weights. The least are eliminated on the way, until `most_columns` remain."""
    count, width = columns.shape
    random, loss, active = np.random.default_rng(0), SoftImbalance.of(columns, ranks), np.arange(width)
    logs, mean, variance = np.zeros((3, width))
    for step in range(STEPS if width > 1 else 0):
        rows = random.choice(count, min(count, ROWS_IN_A_STEP // (1 + (len(active) > 500))), replace=False)
        gradient = loss(np.exp(logs), rows)[1]
        mean += 0.1 * (gradient - mean)
        variance += 0.02 * (gradient**2 - variance)
        size = np.sqrt(variance / (1 - 0.98 ** (step + 1)))
        logs -= (
            STRIDE * np.cos(np.pi / 2 * step / STEPS) ** 2 * mean / (1 - 0.9 ** (step + 1)) / (size + 1e-30)
        )
        logs -= logs.max()
        allowed = width * ((most_columns or width) / width) ** min((step + 1) / (THINNING * STEPS), 1)
        kept = np.sort(np.argsort(-logs)[: min(round(allowed), np.count_nonzero(logs > np.log(NEGLIGIBLE)))])
        if len(kept) < len(active) and (step % 5 == 4 or len(active) < 64):
            active, logs, mean, variance = active[kept], logs[kept], mean[kept], variance[kept]
            loss = SoftImbalance.of(loss.x[:, kept], ranks)
    weights = np.zeros(width)
    weights[active] = np.exp(logs)
    return weights
