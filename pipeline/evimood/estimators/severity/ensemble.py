"""The method `evimood` and its baselines: all that is fitted once the networks are trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.baselines import (
    Baselines,
    LinearInputs,
    calibrations_from,
    fit_baselines,
)
from evimood.estimators.severity.out_of_distribution import OutOfDistributionDetector
from evimood.estimators.severity.outputs import NetworkOutputs, mean_output
from evimood.estimators.severity.ridge import Ridge, fit_ridge
from evimood.settings.scales import Scale
from evimood.statistics.calibration import Calibration, Forecast
from evimood.statistics.stacking import StackingWeights, fit_stacking

_PRIOR = 0.5  # for the networks, for the median, and for the ridges together
_SHORTEST = 0.1  # the share of training visits that count as short
_LEAST_SHARE = 0.1

Networks = Sequence[NetworkOutputs]


@dataclass(frozen=True)
class Ensemble:
    scale: Scale
    baselines: Baselines
    ridges: dict[str, Ridge]  # on each modality by itself, if there are several
    stacking: StackingWeights  # in the order of `member_names`
    calibrations: dict[str, Calibration]  # by method
    detectors: dict[str, OutOfDistributionDetector]  # by modality
    few_steps: dict[str, float]  # by modality, what all but the shortest training visits had

    @property
    def member_names(self) -> list[str]:
        return ["networks", "median", "all", *self.ridges]

    @property
    def summary_widths(self) -> dict[str, int]:
        return {kind: len(detector.centre) for kind, detector in self.detectors.items()}

    def forecasts(self, networks: Networks, inputs: LinearInputs) -> dict[str, Forecast]:
        estimates = self._estimates(networks, inputs)
        spreads = {"evimood": self._spread(networks, inputs)}
        forecasts = {
            method: calibration.forecast(estimates[method], self.scale, spreads.get(method, 1.0))
            for method, calibration in self.calibrations.items()
        }
        # Evidence counts observations, so it shrinks with the input. Disagreement is epistemic too.
        share = self._input_shares(inputs).mean(axis=0).clip(_LEAST_SHARE)
        disagreement = np.var([outputs["estimate"] for outputs in networks], axis=0)
        forecasts["evimood"] = replace(
            forecasts["evimood"],
            aleatoric=mean_output(networks, "aleatoric"),
            epistemic=mean_output(networks, "epistemic") / share + disagreement,
        )
        return forecasts

    def recalibrated(
        self, networks: Networks, inputs: LinearInputs, visits: VisitDataset
    ) -> "Ensemble":
        """With the same estimates, and intervals from the errors on these visits."""
        estimates = self._estimates(networks, inputs)
        spreads = {"evimood": self.stacking.spread(mean_output(networks, "uncertainty"))}
        calibrations = {
            method: Calibration.of(
                estimates[method], visits.y, visits.groups, self.scale, spreads.get(method, 1)
            )
            for method in self.calibrations
        }
        return replace(self, calibrations=calibrations)

    def lacking(self, inputs: LinearInputs) -> dict[str, np.ndarray]:
        """For each modality, the visits that have under half of what short training visits had."""
        return {kind: 2 * inputs.step_counts[kind] < few for kind, few in self.few_steps.items()}

    def _input_shares(self, inputs: LinearInputs) -> np.ndarray:
        """(expected modalities, visits): 1 for any visit that is not unusually short."""
        shares = [inputs.step_counts[kind] / few for kind, few in self.few_steps.items() if few]
        return np.minimum(shares or [np.ones(len(inputs.genders))], 1)

    def _estimates(self, networks: Networks, inputs: LinearInputs) -> dict[str, np.ndarray]:
        baselines = self.baselines.estimates(inputs)
        members = [
            mean_output(networks, "estimate"),
            baselines["median"],
            baselines["ridge"],
            *(ridge.predict(inputs.summaries[kind]) for kind, ridge in self.ridges.items()),
        ]
        return {"evimood": self.stacking.estimate(np.column_stack(members)), **baselines}

    def _spread(self, networks: Networks, inputs: LinearInputs) -> np.ndarray:
        """No calibration visit had so little input, so a short one's width nears the median's."""
        spread = self.stacking.spread(mean_output(networks, "uncertainty"))
        blind, usual = (np.abs(self.calibrations[m].errors).mean() for m in ("median", "evimood"))
        shortfall = 1 - self._input_shares(inputs).min(axis=0)
        return spread + shortfall * np.maximum(max(1, blind / (usual or 1)) - spread, 0)


def fit_ensemble(out_of_fold: NetworkOutputs, train: VisitDataset, folds: np.ndarray) -> Ensemble:
    """`out_of_fold` is, for each training visit, from the network that did not train on it."""
    inputs, scores, subjects = LinearInputs.of(train), train.y, train.groups
    baselines, by_baseline = fit_baselines(inputs, train, folds)
    ridges = {
        kind: fit_ridge({kind: rows}, scores, subjects, folds)
        for kind, rows in inputs.summaries.items()
        if len(inputs.summaries) > 1
    }
    by_ridge = [by_baseline["ridge"], *(estimates for _, estimates in ridges.values())]
    members = np.column_stack([out_of_fold["estimate"], by_baseline["median"], *by_ridge])
    prior = np.array([_PRIOR, _PRIOR, *[_PRIOR / len(by_ridge)] * len(by_ridge)])
    stacking, calibration = fit_stacking(
        members, prior, out_of_fold["uncertainty"], scores, subjects, train.scale
    )
    return Ensemble(
        train.scale,
        baselines,
        {kind: ridge for kind, (ridge, _) in ridges.items()},
        stacking,
        {"evimood": calibration, **calibrations_from(by_baseline, train)},
        {
            kind: OutOfDistributionDetector.fit(rows, folds)
            for kind, rows in inputs.summaries.items()
        },
        {
            kind: float(np.quantile(counts, _SHORTEST, method="lower"))
            for kind, counts in inputs.step_counts.items()
        },
    )
