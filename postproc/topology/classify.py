"""A linear SVM that tells runs apart, scored on held-out blocks of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtrit
from sklearn.svm import LinearSVC

from waterprint.arrays import Flags, Floats

BLOCKS = 5  # of time. Neighbouring frames are correlated, so training and test keep to different ones

FEWEST_FRAMES = 2 * BLOCKS
# The SVM's C, for features scaled to a total variance of 1.
PENALTY = 1.0
ROUNDING = 1e-12  # a feature that varies by less than this share is constant


@dataclass(frozen=True, eq=False)
class Score:
    """How well held-out frames are assigned to their runs.

    accuracy: the mean over runs of the share of their frames that were assigned to them.
    error: the half-width of its 95% interval.
    chance: the accuracy of guessing.
    confusion: [true run, assigned run]; each row sums to 1.
    """

    accuracy: float
    error: float
    chance: float
    confusion: Floats

    @property
    def beats_chance(self) -> bool:
        return self.accuracy - self.error > self.chance


def score_runs(features: Sequence[Floats]) -> Score:
    """Test on each block of time in turn, after training on far ones. Each run gives (frames, features)."""
    runs = len(features)
    shares = np.zeros((BLOCKS, runs, runs))
    for block in range(BLOCKS):
        splits = [split_in_time(len(frames), block) for frames in features]
        training = [frames[train] for frames, (train, _) in zip(features, splits, strict=True)]
        planes = {(a, b): hyperplane(training[a], training[b]) for a, b in combinations(range(runs), 2)}
        for run, (frames, (_, test)) in enumerate(zip(features, splits, strict=True)):
            shares[block, run] = _assigned_shares(frames[test], planes, runs)
    accuracies = np.trace(shares, axis1=1, axis2=2) / runs
    error = _half_width(accuracies, np.array([len(frames) for frames in features]))
    return Score(float(accuracies.mean()), error, 1 / runs, shares.mean(axis=0))


def split_in_time(frames: int, block: int) -> tuple[Flags, Flags]:
    """Which frames train and which test. The blocks next to the test block resemble it, and do neither."""
    blocks = np.arange(frames) * BLOCKS // frames
    return np.abs(blocks - block) > 1, blocks == block


def autocorrelation(frames: Floats) -> float:
    """The autocorrelation of a run's features over a quarter of a block.

    Over a whole block, subtracting the run's own mean would hide it.
    """
    lag, deviations = -(-len(frames) // (4 * BLOCKS)), frames - frames.mean(axis=0)
    variance = np.mean(deviations**2)
    if variance <= ROUNDING**2 * np.mean(frames**2):
        return 0.0
    return float(np.mean(deviations[lag:] * deviations[:-lag]) / variance)


def hyperplane(first: Floats, second: Floats) -> tuple[Floats, float]:
    """Weights and an offset such that `x @ weights + offset` is positive for frames like the first.

    Both sides weigh the same. One scale serves all features, so that empty pixels stay unimportant.
    """
    centre = (first.mean(axis=0) + second.mean(axis=0)) / 2
    scale = np.sqrt(np.mean([((side - centre) ** 2).sum(axis=1).mean() for side in (first, second)]))
    if scale <= ROUNDING * np.linalg.norm(centre):  # nothing varies
        return np.zeros_like(centre), 0.0
    is_first = np.arange(len(first) + len(second)) < len(first)
    machine = LinearSVC(C=PENALTY, class_weight="balanced", dual=False)
    machine.fit((np.concatenate([first, second]) - centre) / scale, is_first)
    weights = machine.coef_[0] / scale
    return weights, float(machine.intercept_[0] - centre @ weights)


def _assigned_shares(
    frames: Floats, planes: dict[tuple[int, int], tuple[Floats, float]], runs: int
) -> Floats:
    """Each pair of runs votes, since no single plane cuts out the middle of a series. Ties share a frame."""
    votes = np.zeros((len(frames), runs))
    for (a, b), (weights, offset) in planes.items():
        side = np.sign(frames @ weights + offset)
        votes[:, a] += side
        votes[:, b] -= side
    winners = votes == votes.max(axis=1, keepdims=True)
    return (winners / winners.sum(axis=1, keepdims=True)).mean(axis=0)


def _half_width(accuracies: Floats, frames: np.ndarray) -> float:
    """Student's interval over the blocks, or that of counting independent frames if it is wider.

    A pair of blocks meets twice, with training and test exchanged, which doubles the variance of the
    mean. Two right and two wrong answers are added to the count, so that a perfect score has an error too.
    """
    between_blocks = stdtrit(BLOCKS - 1, 0.975) * accuracies.std(ddof=1) / np.sqrt(BLOCKS)
    count = len(frames) ** 2 / np.sum(1 / frames)
    share = (accuracies.mean() * count + 2) / (count + 4)
    counting = 1.96 * np.sqrt(share * (1 - share) / (count + 4))
    return float(np.sqrt(2) * max(between_blocks, counting))
