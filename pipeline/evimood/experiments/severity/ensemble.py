"""The method `evimood` and the baselines: all that is fitted once the networks are trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evimood.experiments.severity.familiarity import Familiarity
from evimood.experiments.severity.readings import Readings
from evimood.experiments.severity.ridge import Ridge, fit_ridge
from evimood.experiments.summaries import is_present
from evimood.settings.base import Kind
from evimood.settings.scales import Scale
from evimood.statistics.blending import Blend, fit_blend
from evimood.statistics.calibration import Calibration, Forecast

GENDERS = ("female", "male", "other")
_PRIOR = 0.5  # for the networks, for the constant, and for the ridges together
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Inputs:
    """What the linear models and the baselines know of some visits."""

    summaries: Mapping[Kind, np.ndarray]
    genders: np.ndarray  # a position in GENDERS, or the one after them if it is unknown

    def __getitem__(self, visits: np.ndarray) -> "Inputs":
        return Inputs({k: rows[visits] for k, rows in self.summaries.items()}, self.genders[visits])

    def of(self, member: str) -> dict[Kind, np.ndarray]:
        return {kind: rows for kind, rows in self.summaries.items() if member in {kind, "all"}}


def gender_numbers(genders: Sequence[object]) -> np.ndarray:
    return np.array([GENDERS.index(own) if own in GENDERS else len(GENDERS) for own in genders])


@dataclass(frozen=True)
class Constants:
    typical: np.ndarray  # the training score of each gender, and last of everyone
    presence: np.ndarray  # the share of training visits that had each modality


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
        # Members that disagree have not learned enough, so their variance is epistemic too.
        votes = [own["estimate"] for own in networks] + [estimates["ridge"]]
        found["evimood"] = replace(
            found["evimood"],
            aleatoric=_mean(networks, "aleatoric"),
            epistemic=_mean(networks, "epistemic") + np.var(votes, axis=0),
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
        """For each modality that nearly all training visits had, the visits without it."""
        shares = zip(inputs.summaries.items(), self.constants.presence, strict=True)
        return {kind: ~is_present(rows) for (kind, rows), share in shares if share >= _NEARLY_ALL}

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
        """No calibration vouches for a visit that lacks a modality, so it gets the median's width."""
        spread = self.blend.spread(_mean(networks, "doubt"))
        blind, usual = (np.abs(self.calibrations[m].errors).mean() for m in ("median", "evimood"))
        for lacks in self.lacking(inputs).values():
            spread = np.where(lacks, np.maximum(spread, max(1, blind / (usual or 1))), spread)
        return spread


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
    presence = np.array([is_present(rows).mean() for rows in inputs.summaries.values()])
    return Ensemble(
        scale,
        {name: ridge for name, (ridge, _) in fitted.items()},
        Constants(_typical(scores, inputs.genders, scale), presence),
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
