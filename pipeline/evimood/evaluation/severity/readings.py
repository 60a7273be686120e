"""A network's outputs for each visit, averaged over its segments and in the units of the score."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from evimood.statistics.calibration import Forecast
from evimood.statistics.intervals import (
    Bounds,
    evidential_uncertainty,
    student_radius,
    student_scale,
)

# By name, an array whose first axis is the visit. Every family of heads gives `estimate`.
Readings = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class SegmentOutputs:
    """Standardised, with a row for each segment."""

    fused: np.ndarray
    branches: np.ndarray
    voting: np.ndarray
    starts: np.ndarray  # each visit's first row

    def by_visit(self, values: np.ndarray) -> np.ndarray:
        """Segments overlap, so they are averaged: fusing them would count their evidence twice."""
        counts = np.diff(self.starts, append=len(values))
        return np.ascontiguousarray((np.add.reduceat(values, self.starts).T / counts).T)

    def readings(self, family: str, mean: float, deviation: float) -> dict[str, np.ndarray]:
        each = {"estimate": mean + deviation * self.fused[:, 0]}
        if family == "gaussian":
            each["scale"] = deviation * self.fused[:, 1]
        elif family == "quantiles":
            each["quantiles"] = mean + deviation * self.fused[:, 1:]
        elif family == "evidential":
            _, gamma, alpha, beta = (self.fused * [1, 1, 1, deviation**2]).T
            each["scale"], each["degrees"] = student_scale(gamma, alpha, beta), 2 * alpha
            each["aleatoric"], each["epistemic"] = evidential_uncertainty(gamma, alpha, beta)
            strength = (self.branches[..., 1] + 2 * self.branches[..., 2]) * self.voting
            each["shares"] = strength / strength.sum(axis=1, keepdims=True)  # equation 18
        return {name: self.by_visit(values) for name, values in each.items()}


def own_forecast(readings: Readings) -> Forecast:
    """The network's own word: a Student-t, a Gaussian, or an estimate with no interval."""
    estimate = readings["estimate"]
    if "scale" not in readings:
        return Forecast(estimate, lambda level: (estimate * np.nan, estimate * np.nan))
    scale, degrees = readings["scale"], readings.get("degrees", np.inf)

    def bounds(level: float) -> Bounds:
        radius = student_radius(scale, degrees, level)
        return estimate - radius, estimate + radius

    return Forecast(
        estimate,
        bounds,
        lambda score: stdtr(degrees, (estimate - score) / scale),
        readings.get("aleatoric", np.nan),
        readings.get("epistemic", np.nan),
    )
