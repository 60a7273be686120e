"""From an estimate to an interval and a probability, by the errors on other subjects."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from evimood.settings.scales import Scale
from evimood.statistics.intervals import Bounds, conformal_quantile, subject_weights


@dataclass(frozen=True)
class Forecast:
    """What one method says of some visits."""

    estimate: np.ndarray
    bounds: Callable[[float], Bounds]  # of the interval at a level
    probability_above: Callable[[float], np.ndarray] | None = None  # of a score
    aleatoric: np.ndarray | float = np.nan
    epistemic: np.ndarray | float = np.nan

    def interval(self, scale: Scale, level: float) -> Bounds:
        low, high = np.clip(self.bounds(level), scale.low, scale.high)
        return low, high

    def columns(self, scale: Scale, level: float, threshold: float | None) -> dict[str, np.ndarray]:
        """The columns of predictions.parquet from `estimate` on."""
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
        }
        return {
            name: np.broadcast_to(column, low.shape).astype(float)
            for name, column in values.items()
        }


@dataclass(frozen=True)
class Calibration:
    errors: np.ndarray  # score less estimate, over the visit's spread; sorted
    weights: np.ndarray  # each subject's sum to 1
    link: np.ndarray  # for a diagnosis, the slope and intercept from estimate to log-odds

    @classmethod
    def of(
        cls,
        estimates: np.ndarray,
        scores: np.ndarray,
        subjects: np.ndarray,
        scale: Scale,
        spread: np.ndarray | float = 1.0,
    ) -> "Calibration":
        """From estimates for subjects whom the model was not fitted to."""
        weights = subject_weights(subjects)
        link = fit_logistic(estimates, scores, weights) if scale.is_diagnosis else np.zeros(0)
        errors = (scores - _linked(estimates, link, scale)) / spread
        order = np.argsort(errors)
        return cls(errors[order], weights[order], link)

    @property
    def subjects(self) -> int:
        return round(self.weights.sum())

    def radius(self, level: float) -> float:
        return conformal_quantile(np.abs(self.errors), self.weights, level)

    def forecast(
        self, estimates: np.ndarray, scale: Scale, spread: np.ndarray | float = 1.0
    ) -> Forecast:
        estimate = _linked(estimates, self.link, scale)

        def bounds(level: float) -> Bounds:
            return estimate - spread * self.radius(level), estimate + spread * self.radius(level)

        def probability_above(score: float) -> np.ndarray:
            if scale.is_diagnosis:
                return estimate
            below = (self.weights.cumsum() + (1 - self.weights) / 2) / (self.subjects + 1)
            return 1 - np.interp((score - estimate) / spread, self.errors, below)

        return Forecast(estimate, bounds, probability_above)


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
