"""Prediction intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

QUANTILE_LEVELS = np.arange(1, 100) / 100
_MOST_BINS = 14  # the number that CDP-ACC was published with
_HISTOGRAM_CELLS = 64

Bounds = tuple[np.ndarray, np.ndarray]


def evidential_uncertainty(
    gamma: np.ndarray, alpha: np.ndarray, beta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """EviDep's equation 15: the aleatoric and the epistemic variance."""
    aleatoric = beta / (alpha - 1)
    return aleatoric, aleatoric / gamma


def student_scale(gamma: np.ndarray, alpha: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """Of the NIG's predictive Student-t, which has 2 alpha degrees of freedom."""
    return np.sqrt(beta * (1 + gamma) / (alpha * gamma))


def student_radius(scale: np.ndarray, degrees: np.ndarray | float, level: float) -> np.ndarray:
    return stdtrit(degrees, (1 + level) / 2) * scale


def subjects_needed(level: float) -> int:
    """With fewer, no conformal interval short of the whole scale reaches the level."""
    return math.ceil(level / (1 - level) - 1e-9)


def subject_weights(subjects: np.ndarray) -> np.ndarray:
    """For each visit, so that each subject's visits sum to 1."""
    _, positions, counts = np.unique(subjects, return_inverse=True, return_counts=True)
    return 1 / counts[positions]


def conformal_quantile(scores: np.ndarray, weights: np.ndarray, level: float) -> float:
    """A bound on the score of a new person's visit. Infinite if there are too few subjects.

    With `subject_weights` this is hierarchical conformal prediction, which holds its level even
    though one person's visits are alike. With one visit each it is the usual rank.
    """
    order = np.argsort(scores)
    rank = np.searchsorted(weights[order].cumsum(), (weights.sum() + 1) * level - 1e-9)
    return float(scores[order][rank]) if rank < len(scores) else math.inf


def equal_tails(errors: np.ndarray, weights: np.ndarray, level: float) -> tuple[float, float]:
    """Bounds on a new person's signed error, which each leave half of the misses beyond them.

    Subjects come whole, so the upper tail may not spend all its half. The lower one gets the
    rest, up to two thirds of the misses.
    """
    upper = conformal_quantile(errors, weights, (1 + level) / 2)
    spent = max((weights[errors > upper].sum() + 1) / (weights.sum() + 1), (1 - level) / 3)
    return -conformal_quantile(-errors, weights, level + spent), upper


@dataclass(frozen=True)
class CalibrationSet:
    """Visits that the network was not trained on."""

    outputs: np.ndarray  # estimates, or rows of quantiles at QUANTILE_LEVELS
    scores: np.ndarray
    subjects: np.ndarray

    def bound(self, nonconformity: np.ndarray, level: float) -> float:
        return conformal_quantile(nonconformity, subject_weights(self.subjects), level)


def quantile_interval(quantiles: np.ndarray, level: float) -> Bounds:
    """QR: the predicted quantiles as they are."""
    ends = ((1 - level) / 2, (1 + level) / 2)
    return tuple(np.array([np.interp(ends, QUANTILE_LEVELS, row) for row in quantiles]).T)


def cqr_interval(quantiles: np.ndarray, known: CalibrationSet, level: float) -> Bounds:
    low, high = quantile_interval(known.outputs, level)
    margin = known.bound(np.maximum(low - known.scores, known.scores - high), level)
    low, high = quantile_interval(quantiles, level)
    middle = (low + high) / 2  # a negative margin must not turn an interval inside out
    return np.minimum(low - margin, middle), np.maximum(high + margin, middle)


def chr_interval(
    quantiles: np.ndarray, known: CalibrationSet, level: float, low: float, high: float
) -> Bounds:
    """CHR: each visit's histogram gives nested intervals, and calibration picks their mass."""
    edges = np.linspace(low, high, _HISTOGRAM_CELLS + 1)
    cells = np.digitize(known.scores, edges[1:-1])
    needed = [
        _entry_mass(row, edges, level)[n] for row, n in zip(known.outputs, cells, strict=True)
    ]
    mass = known.bound(np.array(needed), level)
    inside = [np.flatnonzero(_entry_mass(row, edges, level) <= mass) for row in quantiles]
    return edges[[run[0] for run in inside]], edges[[run[-1] + 1 for run in inside]]


def _entry_mass(quantiles: np.ndarray, edges: np.ndarray, level: float) -> np.ndarray:
    """For each cell, the mass that the nested family has before that cell joins it.

    The family passes through the shortest run of cells that holds `level`.
    """
    below = np.array([0, *np.interp(edges[1:-1], quantiles, QUANTILE_LEVELS), 1])
    below = 0.999 * below + 0.001 * np.linspace(0, 1, len(below))  # no cell is empty
    mass = np.diff(below)
    ends = np.searchsorted(below, below + level - 1e-12)
    first = int(np.where(ends < len(below), ends - np.arange(len(below)), len(below)).argmin())
    core = range(first, ends[first])
    left = right = first + int(mass[core].argmax())
    entry, total = np.zeros(len(mass)), mass[left]
    for _ in range(len(mass) - 1):
        sides = [cell for cell in (left - 1, right + 1) if 0 <= cell < len(mass)]
        cell = max(sides, key=lambda side: (side in core, mass[side]))
        entry[cell], total = total, total + mass[cell]
        left, right = min(left, cell), max(right, cell)
    return entry


def cdp_interval(estimates: np.ndarray, known: CalibrationSet, level: float) -> Bounds:
    radius = known.bound(np.abs(known.scores - known.outputs), level)
    return estimates - radius, estimates + radius


def cdp_acc_interval(estimates: np.ndarray, known: CalibrationSet, level: float) -> Bounds:
    """CDP within bins of the estimate.

    The published rule has fixed bins and no finite-sample term. Here each bin has about twice the
    subjects that the level needs, and its own conformal quantile.
    """
    bins = np.clip(len(set(known.subjects)) // (2 * subjects_needed(level) + 2), 1, _MOST_BINS)
    edges = np.unique(np.quantile(known.outputs, np.arange(1, bins) / bins))
    known_bins, errors = np.digitize(known.outputs, edges), np.abs(known.scores - known.outputs)
    radii = [
        conformal_quantile(errors[in_bin], subject_weights(known.subjects[in_bin]), level)
        for in_bin in (known_bins == number for number in range(len(edges) + 1))
    ]
    radius = np.array(radii)[np.digitize(estimates, edges)]
    return estimates - radius, estimates + radius
