"""The method `evimood` and the baselines: all that is fitted once the networks are trained."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evimood.evaluation.severity.familiarity import Familiarity
from evimood.evaluation.severity.readings import Readings
from evimood.evaluation.severity.ridge import Ridge, fit_ridge
from evimood.evaluation.summaries import Summary, summarise, summary_matrices
from evimood.evaluation.timelines import Timeline
from evimood.settings.base import KINDS, Kind
from evimood.settings.scales import Scale
from evimood.statistics.blending import Blend, fit_blend
from evimood.statistics.calibration import Calibration, Forecast

GENDERS = ("female", "male", "other")
_PRIOR = 0.5  # for the networks, for the constant, and for the ridges together
_SHORTEST = 0.1  # the share of training visits that count as short
_LEAST_SHARE = 0.1

Outline = tuple[Summary, list[int]]


@dataclass(frozen=True)
class Inputs:
    """What the linear models and the baselines know of some visits."""

    summaries: Mapping[Kind, np.ndarray]
    steps: np.ndarray  # (visits, KINDS): how much input there is
    genders: np.ndarray  # a position in GENDERS, or the one after them if it is unknown

    @classmethod
    def from_visits(
        cls, outlines: Sequence[Outline], widths: Mapping[Kind, int], genders: Iterable[object]
    ) -> "Inputs":
        summaries, steps = zip(*outlines, strict=True)
        numbers = [GENDERS.index(own) if own in GENDERS else len(GENDERS) for own in genders]
        return cls(summary_matrices(summaries, widths), np.array(steps), np.array(numbers))

    def __getitem__(self, visits: np.ndarray) -> "Inputs":
        summaries = {kind: rows[visits] for kind, rows in self.summaries.items()}
        return Inputs(summaries, self.steps[visits], self.genders[visits])

    def of(self, member: str) -> dict[Kind, np.ndarray]:
        return {kind: rows for kind, rows in self.summaries.items() if member in {kind, "all"}}


def outline(timeline: Timeline) -> Outline:
    steps = [len(timeline.streams[kind].steps) if kind in timeline.streams else 0 for kind in KINDS]
    return summarise(timeline), steps


@dataclass(frozen=True)
class Constants:
    typical: np.ndarray  # the training score of each gender, and last of everyone
    few_steps: np.ndarray  # for each of KINDS, what all but the shortest training visits had


@dataclass(frozen=True)
class Ensemble:
    scale: Scale
    ridges: dict[str, Ridge]  # on `all` modalities, and on each by itself
    constants: Constants
    blend: Blend  # of the networks' mean, the median and each ridge
    calibrations: dict[str, Calibration]  # by method
    familiarity: dict[str, Familiarity]  # by modality

    def forecasts(self, networks: Sequence[Readings], inputs: Inputs) -> dict[str, Forecast]:
        estimates = self._estimates(networks, inputs)
        spreads = {"evimood": self._spread(networks, inputs)}
        found = {
            method: own.forecast(estimates[method], self.scale, spreads.get(method, 1.0))
            for method, own in self.calibrations.items()
        }
        # Evidence counts observations, so it shrinks with the input. Disagreement is epistemic too.
        share = self._input_shares(inputs).mean(axis=1).clip(_LEAST_SHARE)
        disagreement = np.var([own["estimate"] for own in networks], axis=0)
        found["evimood"] = replace(
            found["evimood"],
            aleatoric=_mean(networks, "aleatoric"),
            epistemic=_mean(networks, "epistemic") / share + disagreement,
        )
        return found

    def recalibrated(
        self, networks: Sequence[Readings], inputs: Inputs, scores: np.ndarray, subjects: np.ndarray
    ) -> "Ensemble":
        """With the same estimates, and intervals from the errors on these subjects."""
        estimates = self._estimates(networks, inputs)
        spreads = {"evimood": self.blend.spread(_mean(networks, "doubt"))}
        calibrations = {
            name: Calibration.of(
                estimates[name], scores, subjects, self.scale, spreads.get(name, 1)
            )
            for name in self.calibrations
        }
        return replace(self, calibrations=calibrations)

    def lacking(self, inputs: Inputs) -> dict[Kind, np.ndarray]:
        """For each modality, the visits that have under half of what short training visits had."""
        return dict(zip(KINDS, (2 * inputs.steps < self.constants.few_steps).T, strict=True))

    def _input_shares(self, inputs: Inputs) -> np.ndarray:
        """(visits, expected modalities): 1 for any visit that is not unusually short."""
        few = self.constants.few_steps
        if not few.any():
            return np.ones((len(inputs.steps), 1))
        return np.minimum(inputs.steps[:, few > 0] / few[few > 0], 1)

    def _estimates(self, networks: Sequence[Readings], inputs: Inputs) -> dict[str, np.ndarray]:
        linear = {
            name: ridge.predict(np.hstack(list(inputs.of(name).values())))
            for name, ridge in self.ridges.items()
        }
        median = np.full(len(inputs.genders), self.constants.typical[-1])
        members = np.column_stack([_mean(networks, "estimate"), median, *linear.values()])
        return {
            "evimood": self.blend.estimate(members),
            "ridge": linear["all"],
            "median": median,
            "gender": self.constants.typical[inputs.genders],
        }

    def _spread(self, networks: Sequence[Readings], inputs: Inputs) -> np.ndarray:
        """No calibration vouches for a visit with less input, so its width nears the median's."""
        spread = self.blend.spread(_mean(networks, "doubt"))
        blind, usual = (np.abs(self.calibrations[m].errors).mean() for m in ("median", "evimood"))
        shortfall = 1 - self._input_shares(inputs).min(axis=1)
        return spread + shortfall * np.maximum(max(1, blind / (usual or 1)) - spread, 0)


def fit_ensemble(
    out_of_fold: Readings,
    inputs: Inputs,
    scores: np.ndarray,
    subjects: np.ndarray,
    folds: np.ndarray,
    scale: Scale,
) -> Ensemble:
    """From the training visits. `out_of_fold` is from the network that did not train on each."""
    names = ["all", *(inputs.summaries if len(inputs.summaries) > 1 else ())]
    fitted = {name: fit_ridge(inputs.of(name), scores, subjects, folds) for name in names}
    median, by_gender = np.empty((2, len(scores)))
    for fold in np.unique(folds):
        held = folds == fold
        typical = _typical(scores[~held], inputs.genders[~held], scale)
        median[held], by_gender[held] = typical[-1], typical[inputs.genders[held]]

    members = [out_of_fold["estimate"], median, *(estimates for _, estimates in fitted.values())]
    prior = np.array([_PRIOR, _PRIOR, *[_PRIOR / len(names)] * len(names)])
    blend, calibration = fit_blend(
        np.column_stack(members), prior, out_of_fold["doubt"], scores, subjects, scale
    )
    baselines = {"ridge": fitted["all"][1], "median": median}
    if len(set(inputs.genders)) > 1:
        baselines["gender"] = by_gender
    calibrations = {m: Calibration.of(own, scores, subjects, scale) for m, own in baselines.items()}
    few_steps = np.quantile(inputs.steps, _SHORTEST, axis=0, method="lower")
    return Ensemble(
        scale,
        {name: ridge for name, (ridge, _) in fitted.items()},
        Constants(_typical(scores, inputs.genders, scale), few_steps),
        blend,
        {"evimood": calibration, **calibrations},
        {kind: Familiarity.of(rows, folds) for kind, rows in inputs.summaries.items()},
    )


def _typical(scores: np.ndarray, genders: np.ndarray, scale: Scale) -> np.ndarray:
    """Medians; or for a diagnosis, whose median says nothing, shares of positive labels."""
    middle = np.mean if scale.is_diagnosis else np.median
    groups = [scores[genders == number] for number in range(len(GENDERS))]
    return np.array([middle(own if len(own) else scores) for own in (*groups, scores)])


def _mean(networks: Sequence[Readings], name: str) -> np.ndarray:
    return np.mean([own[name] for own in networks], axis=0)
