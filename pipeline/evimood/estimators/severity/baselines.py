"""The baselines that every method is compared with: ridge, the median, and gender alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.ridge import Ridge, fit_ridge
from evimood.settings.scales import Scale
from evimood.statistics.calibration import Calibration
from evimood.statistics.moments import is_present

GENDERS = ("female", "male", "other")


@dataclass(frozen=True)
class LinearInputs:
    """What the linear models and the baselines know of some visits."""

    summaries: Mapping[str, np.ndarray]  # by kind
    step_counts: Mapping[str, np.ndarray]  # by kind: how much input there is
    genders: np.ndarray  # a position in GENDERS, or the one after them if it is unknown

    @classmethod
    def of(cls, visits: VisitDataset, widths: Mapping[str, int] | None = None) -> "LinearInputs":
        """Of the kinds in a fitted model's `widths`. By default, of those that some visit has."""
        summaries, counts, count = visits.summary_matrices(), visits.step_counts(), len(visits)
        if widths is None:
            widths = {k: rows.shape[1] for k, rows in summaries.items() if is_present(rows).any()}
        genders = [GENDERS.index(g) if g in GENDERS else len(GENDERS) for g in visits.table.gender]
        return cls(
            {kind: summaries.get(kind, np.full((count, n), np.nan)) for kind, n in widths.items()},
            {kind: counts.get(kind, np.zeros(count, int)) for kind in widths},
            np.array(genders, int),
        )

    @property
    def widths(self) -> dict[str, int]:
        return {kind: rows.shape[1] for kind, rows in self.summaries.items()}

    def __getitem__(self, visits: np.ndarray) -> "LinearInputs":
        return LinearInputs(
            {kind: rows[visits] for kind, rows in self.summaries.items()},
            {kind: counts[visits] for kind, counts in self.step_counts.items()},
            self.genders[visits],
        )


@dataclass(frozen=True)
class Baselines:
    ridge: Ridge  # on every modality
    typical: np.ndarray  # the training score of each gender, and last of everyone

    def estimates(self, inputs: LinearInputs) -> dict[str, np.ndarray]:
        return {
            "ridge": self.ridge.predict(np.hstack(list(inputs.summaries.values()))),
            "median": np.full(len(inputs.genders), self.typical[-1]),
            "gender": self.typical[inputs.genders],
        }


def fit_baselines(
    inputs: LinearInputs, train: VisitDataset, folds: np.ndarray
) -> tuple[Baselines, dict[str, np.ndarray]]:
    """With each one's out-of-fold estimates. `gender` has none if the visits have one gender."""
    scores, genders = train.y, inputs.genders
    ridge, by_ridge = fit_ridge(inputs.summaries, scores, train.groups, folds)
    by_median, by_gender = np.empty((2, len(scores)))
    for is_held in (folds == fold for fold in np.unique(folds)):
        typical = _typical(scores[~is_held], genders[~is_held], train.scale)
        by_median[is_held], by_gender[is_held] = typical[-1], typical[genders[is_held]]
    out_of_fold = {"ridge": by_ridge, "median": by_median}
    if len(set(genders)) > 1:
        out_of_fold["gender"] = by_gender
    return Baselines(ridge, _typical(scores, genders, train.scale)), out_of_fold


def calibrations_from(
    out_of_fold: Mapping[str, np.ndarray], train: VisitDataset
) -> dict[str, Calibration]:
    return {
        method: Calibration.of(estimates, train.y, train.groups, train.scale)
        for method, estimates in out_of_fold.items()
    }


def typical_score(scores: np.ndarray, scale: Scale) -> float:
    """The median; or for a diagnosis, whose median says nothing, the share of positive labels."""
    return float(np.mean(scores) if scale.is_diagnosis else np.median(scores))


def _typical(scores: np.ndarray, genders: np.ndarray, scale: Scale) -> np.ndarray:
    groups = [scores[genders == number] for number in range(len(GENDERS))]
    return np.array([typical_score(g if len(g) else scores, scale) for g in (*groups, scores)])
