"""The method `evimood` and its baselines: all that is fitted once the networks are trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.baselines import Baselines, fit_baselines, modality_method
from evimood.estimators.severity.inputs import LinearInputs
from evimood.estimators.severity.out_of_distribution import (
    OutOfDistributionDetector,
    Screening,
    fit_detectors,
)
from evimood.estimators.severity.outputs import NetworkOutputs, mean_output, subset
from evimood.estimators.severity.ridge import median_offset
from evimood.settings.scales import Scale
from evimood.settings.severity import LASSO
from evimood.statistics.calibration import Calibration, Forecast
from evimood.statistics.stacking import StackingWeights, fit_stacking
from evimood.statistics.widening import widening_at

MEASURES = "measures"  # the member that reads them
_PRIOR = 0.5  # for the networks, the median, the measures, and the ridges together
_SHORTEST = 0.1  # the share of training visits that count as short
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class EnsembleInputs:
    """What the ensemble is given of some visits."""

    networks: Sequence[NetworkOutputs]  # with the modalities that `screening` drops left out
    linear: LinearInputs  # whole
    screening: Screening

    def __getitem__(self, visits: np.ndarray) -> EnsembleInputs:
        networks = [subset(outputs, visits) for outputs in self.networks]
        return EnsembleInputs(networks, self.linear[visits], self.screening[visits])

    @property
    def screened(self) -> LinearInputs:
        return self.linear.without(self.screening.dropped)


@dataclass(frozen=True)
class Ensemble:
    scale: Scale
    baselines: Baselines
    stacking: StackingWeights  # in the order of `member_names`
    calibration: Calibration
    detectors: dict[str, OutOfDistributionDetector]  # by modality
    few_steps: dict[str, float]  # by modality, what all but the shortest training visits had
    offset: float = 0  # added to the networks' estimate

    @property
    def member_names(self) -> list[str]:
        baselines = self.baselines
        return [
            "networks",
            "median",
            "all",
            *baselines.by_modality,
            *[MEASURES] * bool(baselines.lasso),
        ]

    @property
    def summary_widths(self) -> dict[str, int]:
        return {kind: len(detector.centre) for kind, detector in self.detectors.items()}

    def forecast(self, inputs: EnsembleInputs) -> Forecast:
        estimates, networks = self.stacked(inputs), inputs.networks
        # Evidence counts observations, so it shrinks with the input. Disagreement is epistemic too.
        share = self._input_shares(inputs.screened).mean(axis=0).clip(_LEAST_SHARE)
        disagreement = np.var([outputs["estimate"] for outputs in networks], axis=0)
        return replace(
            self.calibration.forecast(estimates, self.scale, self._spread(inputs, estimates)),
            aleatoric=mean_output(networks, "aleatoric"),
            epistemic=mean_output(networks, "epistemic") / share + disagreement,
        )

    def stacked(self, inputs: EnsembleInputs) -> np.ndarray:
        """The estimates, before they are clipped to the scale or made probabilities."""
        linear = _linear_members(self.baselines, self.baselines.estimates(inputs.screened))
        networks = mean_output(inputs.networks, "estimate") + self.offset
        return self.stacking.estimate(np.column_stack([networks, *linear]))

    def recalibrated(self, inputs: EnsembleInputs, visits: VisitDataset) -> Ensemble:
        """With the same estimates, and intervals and calls from the errors on these visits."""
        spread = self.stacking.spread(mean_output(inputs.networks, "uncertainty"))
        return replace(
            self,
            baselines=self.baselines.recalibrated(inputs.linear, visits),
            calibration=Calibration.of(
                self.stacked(inputs), visits.y, visits.groups, self.scale, spread
            ),
        )

    def lacking(self, inputs: LinearInputs) -> dict[str, np.ndarray]:
        """For each modality, the visits that have under half of what short training visits had."""
        return {kind: 2 * inputs.step_counts[kind] < few for kind, few in self.few_steps.items()}

    def lacking_measures(self, inputs: LinearInputs) -> np.ndarray:
        """For each visit, the share of the estimate that would rest on measures that it lacks."""
        if not (lasso := self.baselines.lasso):
            return np.zeros(len(inputs))
        weights = dict(zip(self.member_names, self.stacking.weights, strict=True))
        share = weights[MEASURES] / (1 - weights["median"])
        return share * lasso.share_missing(inputs.measures)

    def _input_shares(self, inputs: LinearInputs) -> np.ndarray:
        """(expected modalities, visits): 1 for any visit that is not unusually short."""
        shares = [inputs.step_counts[kind] / few for kind, few in self.few_steps.items() if few]
        return np.minimum(shares or [np.ones(len(inputs))], 1)

    def _spread(self, inputs: EnsembleInputs, estimates: np.ndarray) -> np.ndarray:
        """No calibration visit had so little input, so a short one's width nears the median's."""
        spread = self.stacking.spread(mean_output(inputs.networks, "uncertainty"))
        calibrations = self.baselines.calibrations["median"], self.calibration
        blind, usual = (np.abs(calibration.errors).mean() for calibration in calibrations)
        linked = self.calibration.estimate(estimates, self.scale)
        narrowing = np.minimum(widening_at(linked, self.calibration.widening), 1)
        widest = max(1, blind / (usual or 1)) / narrowing
        shortfall = 1 - self._input_shares(inputs.linear).min(axis=0)
        shortfall = np.maximum(shortfall, self.lacking_measures(inputs.linear))
        shortfall[inputs.screening.has_dropped] = 1
        return spread + shortfall * np.maximum(widest - spread, 0)


def fit_ensemble(out_of_fold: NetworkOutputs, train: VisitDataset, folds: np.ndarray) -> Ensemble:
    """`out_of_fold` is, for each training visit, from the network that did not train on it."""
    inputs = LinearInputs.of(train)
    baselines, by_baseline = fit_baselines(inputs, train, folds)
    offset, networks = median_offset(out_of_fold["estimate"], train, folds)
    members = np.column_stack([networks, *_linear_members(baselines, by_baseline)])
    ridges = 1 + len(baselines.by_modality)
    prior = np.array(
        [_PRIOR, _PRIOR, *[_PRIOR / ridges] * ridges, *[_PRIOR] * bool(baselines.lasso)]
    )
    stacking, calibration = fit_stacking(
        members, prior, out_of_fold["uncertainty"], train.y, train.groups, train.scale
    )
    few_steps = {
        kind: float(np.quantile(counts, _SHORTEST, method="lower"))
        for kind, counts in inputs.step_counts.items()
    }
    detectors = fit_detectors(inputs, folds)
    return Ensemble(train.scale, baselines, stacking, calibration, detectors, few_steps, offset)


def _linear_members(baselines: Baselines, estimates: dict[str, np.ndarray]) -> list[np.ndarray]:
    methods = ["median", "ridge", *map(modality_method, baselines.by_modality)]
    return [estimates[method] for method in methods + [LASSO] * bool(baselines.lasso)]
