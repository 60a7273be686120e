"""From the networks' evidence to the columns of a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evimood.settings.scales import Scale
from evimood.statistics.intervals import evidential_uncertainty, student_radius


@dataclass(frozen=True)
class Estimates:
    estimate: np.ndarray
    radius: np.ndarray | float
    aleatoric: np.ndarray | float = np.nan
    epistemic: np.ndarray | float = np.nan

    def columns(self, scale: Scale) -> dict[str, np.ndarray | float]:
        estimate = np.clip(self.estimate, scale.low, scale.high)
        return {
            "estimate": estimate,
            "low": np.maximum(estimate - self.radius, scale.low),
            "high": np.minimum(estimate + self.radius, scale.high),
            "aleatoric": self.aleatoric,
            "epistemic": self.epistemic,
        }


def averaged_over_segments(evidence: np.ndarray, coverage: float) -> Estimates:
    """Segments overlap, so they are averaged: fusing them would count their evidence twice."""
    delta, gamma, alpha, beta = np.moveaxis(evidence, 2, 0)
    radius = student_radius(gamma, alpha, beta, coverage)
    each = (delta, radius, *evidential_uncertainty(gamma, alpha, beta))
    return Estimates(*(np.nanmean(values, axis=1) for values in each))


def blend(networks: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    return (networks + ridge) / 2


def ensemble(networks: Sequence[Estimates], ridge: np.ndarray, radius: float) -> Estimates:
    """The method `evimood`. Disagreement between the networks is epistemic too."""
    estimates = np.array([own.estimate for own in networks])
    return Estimates(
        blend(estimates.mean(axis=0), ridge),
        radius,
        np.array([own.aleatoric for own in networks]).mean(axis=0),
        np.array([own.epistemic for own in networks]).mean(axis=0) + estimates.var(axis=0),
    )
