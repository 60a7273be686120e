"""From an estimate to an interval, a probability and a call, by the errors on other subjects."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from evimood.settings.scales import Scale
from evimood.statistics.intervals import (
    Bounds,
    conformal_quantile,
    equal_tails,
    subject_weights,
    subjects_needed,
)
from evimood.statistics.metrics import balancing_threshold
from evimood.statistics.widening import fit_widening, widening_at


@dataclass(frozen=True)
class Forecast:
    """What one method says of some visits."""

    estimate: np.ndarray
    bounds: Callable[[float], Bounds]  # of the interval at a level
    probability_above: Callable[[float], np.ndarray] | None = None  # of a score
    aleatoric: np.ndarray | float = np.nan
    epistemic: np.ndarray | float = np.nan
    call_threshold: float = np.nan  # a greater probability of reaching the cut-off is positive

    def interval(self, scale: Scale, level: float) -> Bounds:
        low, high = np.clip(self.bounds(level), scale.low, scale.high)
        return low, high

    def columns(self, scale: Scale, level: float, threshold: float | None) -> dict[str, np.ndarray]:
        """The columns of predictions.parquet from `estimate` on. `threshold` is a score."""
        low, high = self.interval(scale, level)
        probability = (
            self.probability_above(threshold)
            if self.probability_above and threshold is not None
            else np.nan
        )
        values = {
            "estimate": np.clip(self.estimate, scale.low, scale.high),
            "low": low,
            "high": high,
            "aleatoric": self.aleatoric,
            "epistemic": self.epistemic,
            "probability": probability,
            "positive": np.heaviside(probability - self.call_threshold, 0),  # NaN stays NaN
        }
        return {
            name: np.broadcast_to(column, low.shape).astype(float)
            for name, column in values.items()
        }

    def band_probabilities(self, scale: Scale, threshold: float | None) -> dict[str, np.ndarray]:
        """Each band starts as far below its lowest score as `threshold` is below the cut-off."""
        assert self.probability_above
        margin = 0 if scale.cutoff is None or threshold is None else scale.cutoff - threshold
        reaching = [self.probability_above(low - margin) for low in [*scale.bands.values()][1:]]
        within = -np.diff(reaching, axis=0, prepend=1, append=0) + 0
        return dict(zip(scale.bands, within, strict=True))

    def best_call_threshold(self, scores: np.ndarray, subjects: np.ndarray, scale: Scale) -> float:
        """For a forecast of visits that its method was not fitted to. NaN if there is no call."""
        threshold = detection_threshold(scale, scores)
        if threshold is None or self.probability_above is None:
            return np.nan
        probabilities, weights = self.probability_above(threshold), subject_weights(subjects)
        return balancing_threshold(scores >= threshold, probabilities, weights)


@dataclass(frozen=True)
class Calibration:
    errors: np.ndarray  # score less estimate, over the visit's spread and widening; sorted
    weights: np.ndarray  # each subject's sum to 1
    link: np.ndarray  # for a label, the slope and intercept from estimate to log-odds
    widening: np.ndarray  # how the errors grow with the estimate
    call_threshold: np.ndarray
    is_equal_tailed: np.ndarray

    @classmethod
    def of(
        cls,
        estimates: np.ndarray,
        scores: np.ndarray,
        subjects: np.ndarray,
        scale: Scale,
        spread: np.ndarray | float = 1.0,
    ) -> Calibration:
        """From estimates for subjects whom the model was not fitted to."""
        weights = subject_weights(subjects)
        link = fit_logistic(estimates, scores, weights) if scale.is_label else np.zeros(0)
        linked = _linked(estimates, link, scale)
        errors = (scores - linked) / spread
        widening, by_others = fit_widening(linked, errors, scores.std(), subjects)
        order = np.argsort(errors / by_others)
        calibration = cls(
            *((errors / by_others)[order], weights[order], link, widening),
            call_threshold=np.array(np.nan),
            is_equal_tailed=np.array(True),
        )
        forecast = calibration.forecast(estimates, scale, spread)
        threshold = forecast.best_call_threshold(scores, subjects, scale)
        return replace(calibration, call_threshold=np.array(threshold))

    @property
    def subjects(self) -> int:
        return round(self.weights.sum())

    def error_bounds(self, level: float) -> tuple[float, float]:
        """Too few subjects to bound each tail can still bound the size of an error."""
        if self.is_equal_tailed and self.subjects >= subjects_needed((1 + level) / 2):
            lower, upper = equal_tails(self.errors, self.weights, level)
            return min(lower, 0), max(upper, 0)  # an interval always holds its estimate
        radius = conformal_quantile(np.abs(self.errors), self.weights, level)
        return -radius, radius

    def estimate(self, estimates: np.ndarray, scale: Scale) -> np.ndarray:
        return _linked(estimates, self.link, scale)

    def forecast(
        self, estimates: np.ndarray, scale: Scale, spread: np.ndarray | float = 1.0
    ) -> Forecast:
        estimate = self.estimate(estimates, scale)
        spread = spread * widening_at(estimate, self.widening)

        def bounds(level: float) -> Bounds:
            lower, upper = self.error_bounds(level)
            return estimate + spread * lower, estimate + spread * upper

        def probability_above(score: float) -> np.ndarray:
            if scale.is_label:
                return estimate
            below = (self.weights.cumsum() + (1 - self.weights) / 2) / (self.subjects + 1)
            return 1 - np.interp((score - estimate) / spread, self.errors, below)

        return Forecast(
            estimate, bounds, probability_above, call_threshold=float(self.call_threshold)
        )


def detection_threshold(scale: Scale, scores: np.ndarray) -> float | None:
    """For a continuous forecast: a whole score of at least 10 is anything over 9.5."""
    if scale.cutoff is None:
        return None
    return scale.cutoff - 0.5 if (scores % 1 == 0).all() and scale.cutoff % 1 == 0 else scale.cutoff


def _linked(estimates: np.ndarray, link: np.ndarray, scale: Scale) -> np.ndarray:
    if len(link):
        return expit(link[0] * estimates + link[1])
    return np.clip(estimates, scale.low, scale.high)


def fit_logistic(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Platt's scaling: a slope and an intercept. The slope is never negative.

    `weights` sum to the number of subjects. A weak prior keeps separable classes finite.
    """
    centre, sd = values.mean(), max(values.std(), 1e-9)
    rows = np.column_stack([(values - centre) / sd, np.ones(len(values))])
    prior, coefficients = np.diag([0.5, 0.1]), np.zeros(2)
    for _ in range(25):  # Newton's method
        probabilities = expit(rows @ coefficients)
        curvature = rows.T * (weights * probabilities * (1 - probabilities)) @ rows + prior
        coefficients += np.linalg.solve(
            curvature, rows.T @ (weights * (labels - probabilities)) - prior @ coefficients
        )
        if coefficients[0] <= 0:
            rows[:, 0], coefficients[0] = 0, 0
    return np.array([coefficients[0] / sd, coefficients[1] - coefficients[0] * centre / sd])
