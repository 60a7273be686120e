"""How close estimates are to scores, and probabilities to labels.

`weights` has shape (resamples, rows), and each metric has a value for each resample.
"""

import numpy as np

from evimood.statistics.bootstrap import SHIFT, mean_of

CALIBRATION_BINS = 10
Metrics = dict[str, np.ndarray]


def regression_metrics(scores: np.ndarray, estimates: np.ndarray, weights: np.ndarray) -> Metrics:
    errors = estimates - scores
    terms = [np.abs(errors), errors**2, scores, estimates, scores**2, scores * estimates]
    mae, mse, score, estimate, square, product = np.stack(terms) @ weights.T / weights.sum(axis=1)
    twice_covariance, variance = 2 * (product - score * estimate), square - score**2
    return {
        "mae": mae,
        "rmse": np.sqrt(mse),
        "ccc": twice_covariance / (mse + twice_covariance),  # Lin's concordance
        "r2": 1 - mse / np.where(variance > 1e-9, variance, np.nan),
        "bias": estimate - score,
    }


def interval_metrics(
    scores: np.ndarray, low: np.ndarray, high: np.ndarray, level: float, weights: np.ndarray
) -> Metrics:
    """Coverage is PICP and width is MPIW. Winkler's interval score adds a fine for each miss."""
    miss = np.maximum(low - scores, 0) + np.maximum(scores - high, 0)
    return {
        "coverage": mean_of(miss <= 1e-9, weights),
        "missed_above": mean_of(scores - high > 1e-9, weights),
        "missed_below": mean_of(low - scores > 1e-9, weights),
        "width": mean_of(high - low, weights),
        "interval_score": mean_of(high - low + 2 * miss / (1 - level), weights),
    }


def decision_metrics(
    labels: np.ndarray, predicted_labels: np.ndarray, weights: np.ndarray
) -> Metrics:
    cells = np.eye(4)[2 * labels.astype(int) + predicted_labels]
    true_negative, false_positive, false_negative, true_positive = (weights @ cells).T
    wrong = false_positive + false_negative
    sensitivity = true_positive / (true_positive + false_negative)
    specificity = true_negative / (true_negative + false_positive)
    f1, other_f1 = (2 * right / (2 * right + wrong) for right in (true_positive, true_negative))
    return {
        "accuracy": 1 - wrong / weights.sum(axis=1),
        "ppv": true_positive / (true_positive + false_positive),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "f1": f1,
        "macro_f1": (f1 + other_f1) / 2,
        "balanced_accuracy": (sensitivity + specificity) / 2,
    }


def ranking_metrics(labels: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Metrics:
    """How well high values pick out label 1. AUPR is the average precision."""
    order = np.argsort(-values, kind="stable")
    starts = np.flatnonzero(np.diff(values[order], prepend=np.inf))
    ordered = weights[:, order]
    positive = np.add.reduceat(ordered * labels[order], starts, axis=1)
    negative = np.add.reduceat(ordered, starts, axis=1) - positive
    true_positives, false_positives = positive.cumsum(axis=1), negative.cumsum(axis=1)
    precision = true_positives / np.maximum(true_positives + false_positives, 1e-12)
    return {
        "auroc": (negative * (true_positives - positive / 2)).sum(axis=1)
        / true_positives[:, -1]
        / false_positives[:, -1],
        "aupr": (positive * precision).sum(axis=1) / true_positives[:, -1],
    }


def probability_metrics(
    labels: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray,
    balance: np.ndarray | float = 1.0,
) -> Metrics:
    """The calibration error is the mean gap between probability and frequency, over equal bins.

    `balance` weighs each row before any resampling.
    """
    by_row = np.eye(CALIBRATION_BINS)[_bins(probabilities)] * (probabilities - labels)[:, None]
    weights = weights * balance
    gaps = weights @ by_row / weights.sum(axis=1, keepdims=True)
    observed = mean_of(by_row, np.ones(len(labels)) * balance)
    return {
        "brier": mean_of((probabilities - labels) ** 2, weights),
        "calibration_error": np.abs(gaps).sum(axis=1),
        "calibration_error" + SHIFT: np.abs(gaps - observed).sum(axis=1),
    }


def reliability(labels: np.ndarray, probabilities: np.ndarray) -> list[tuple[float, float]]:
    """The mean probability and the share of label 1, in equal groups of rising probability."""
    count = int(np.clip(len(labels) // 15, 1, CALIBRATION_BINS))
    groups = np.digitize(probabilities, np.quantile(probabilities, np.arange(1, count) / count))
    return [
        (float(probabilities[groups == n].mean()), float(labels[groups == n].mean()))
        for n in np.unique(groups)
    ]


def _bins(probabilities: np.ndarray) -> np.ndarray:
    return np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)


def balancing_weights(labels: np.ndarray) -> np.ndarray:
    """For each row, so that the classes weigh the same. With both classes they sum to 1."""
    return 1 / (2 * np.bincount(labels)[labels])


def balanced_accuracy(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean of sensitivity and specificity, calling a probability over 0.5 positive."""
    return float(balancing_weights(labels) @ ((probabilities > 0.5) == labels))


def balancing_threshold(
    labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> float:
    """The one at which sensitivity and specificity meet. NaN without both labels.

    Youden's best threshold is on a nearly flat curve, so it jumps about from sample to sample.
    """
    if labels.all() or not labels.any():
        return np.nan
    values, positions = np.unique(probabilities, return_inverse=True)
    missed, cleared = (
        np.bincount(positions, weights * chosen).cumsum() / (weights @ chosen)
        for chosen in (labels, ~labels)
    )
    last_negative = np.minimum(1 - missed, cleared).argmax()
    return float((values[last_negative] + np.append(values, 1)[last_negative + 1]) / 2)


def auroc(labels: np.ndarray, values: np.ndarray) -> float:
    return float(ranking_metrics(labels, values, np.ones((1, len(labels))))["auroc"][0])


def sparsification(errors: np.ndarray, uncertainty: np.ndarray, points: int = 20) -> np.ndarray:
    """The mean error of the rows left as 0, 1 / points, ... of the least certain are set aside."""
    # Tied rows share their errors, so that their order does not matter.
    _, groups, counts = np.unique(uncertainty, return_inverse=True, return_counts=True)
    ordered = np.repeat(np.bincount(groups, errors) / counts, counts)
    kept = len(errors) - len(errors) * np.arange(points) // points
    return ordered.cumsum()[kept - 1] / kept


def correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> Metrics:
    """Pearson's, or Spearman's if both are ranks."""
    x, y = first - first.mean(), second - second.mean()
    mx, my, xx, yy, xy = np.stack([x, y, x * x, y * y, x * y]) @ weights.T / weights.sum(axis=1)
    return {"correlation": (xy - mx * my) / np.sqrt((xx - mx**2) * (yy - my**2))}
