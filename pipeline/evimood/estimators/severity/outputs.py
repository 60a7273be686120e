"""A network's outputs for each visit, averaged over its segments and in the units of the score."""

from collections.abc import Iterable, Mapping, Sequence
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

SHARED = "shared"  # the branch for what the modalities have in common
CONTRIBUTION = "contribution:"  # and a kind: the points that it adds to the training mean

# By name, an array whose first axis is the visit. Every family of heads gives `estimate`.
# An evidential one adds `uncertainty`, its scale relative to the usual one, and `share:BRANCH`.
NetworkOutputs = Mapping[str, np.ndarray]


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

    def visit_outputs(self, family: str, mean: float, sd: float) -> dict[str, np.ndarray]:
        by_segment = {"estimate": mean + sd * self.fused[:, 0]}
        if family == "gaussian":
            by_segment["scale"] = sd * self.fused[:, 1]
        elif family == "quantiles":
            by_segment["quantiles"] = mean + sd * self.fused[:, 1:]
        elif family == "evidential":
            _, gamma, alpha, beta = (self.fused * [1, 1, 1, sd**2]).T
            by_segment["scale"], by_segment["degrees"] = (
                student_scale(gamma, alpha, beta),
                2 * alpha,
            )
            by_segment["aleatoric"], by_segment["epistemic"] = evidential_uncertainty(
                gamma, alpha, beta
            )
            strength = (self.branches[..., 1] + 2 * self.branches[..., 2]) * self.voting
            by_segment["shares"] = strength / strength.sum(axis=1, keepdims=True)  # equation 18
        return {name: self.by_visit(values) for name, values in by_segment.items()}


def network_forecast(outputs: NetworkOutputs) -> Forecast:
    """As the network states it: a Student-t, a Gaussian, or an estimate with no interval."""
    estimate = outputs["estimate"]
    if "scale" not in outputs:
        return Forecast(estimate, lambda level: (estimate * np.nan, estimate * np.nan))
    scale, degrees = outputs["scale"], outputs.get("degrees", np.inf)

    def bounds(level: float) -> Bounds:
        radius = student_radius(scale, degrees, level)
        return estimate - radius, estimate + radius

    return Forecast(
        estimate,
        bounds,
        lambda score: stdtr(degrees, (estimate - score) / scale),
        outputs.get("aleatoric", np.nan),
        outputs.get("epistemic", np.nan),
    )


def subset(outputs: NetworkOutputs, visits: np.ndarray) -> NetworkOutputs:
    return {name: values[visits] for name, values in outputs.items()}


def mean_output(networks: Sequence[NetworkOutputs], name: str) -> np.ndarray:
    return np.mean([outputs[name] for outputs in networks], axis=0)


def joined(parts: Sequence[NetworkOutputs]) -> dict[str, np.ndarray]:
    """One part's visits after another's. A network that never met a kind has no share of it."""
    names = (name for name in parts[0] if all(name in part for part in parts))
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def out_of_fold(by_fold: Sequence[NetworkOutputs], folds: np.ndarray) -> NetworkOutputs:
    """Each fold's outputs for its validation visits, back in the order of the visits."""
    return subset(joined(by_fold), np.argsort(np.argsort(folds, kind="stable")))


def evidence_shares(
    networks: Sequence[NetworkOutputs], kinds: Iterable[str]
) -> dict[str, np.ndarray]:
    """Each branch's mean share of the evidence. A network that never met a kind gives it none."""
    none = np.zeros(len(networks[0]["estimate"]))
    return {
        branch: np.mean([outputs.get(f"share:{branch}", none) for outputs in networks], axis=0)
        for branch in (SHARED, *kinds)
    }
