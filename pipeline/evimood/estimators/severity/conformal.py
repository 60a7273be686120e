"""Conformal intervals around any regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.conventions import call_with_outcomes, seeded_copy, takes_visits
from evimood.estimators.severity.base import VisitRegressor
from evimood.statistics.calibration import Calibration, Forecast


class ConformalRegressor(VisitRegressor):
    """Fits `estimator` to all the training visits, and once more for each inner fold.

    The errors on the subjects that each of those left out set the interval.
    """

    def __init__(
        self, estimator: Any, coverage: float = 0.9, inner_folds: int = 4, random_state: int = 0
    ) -> None:
        self.estimator, self.coverage = estimator, coverage
        self.inner_folds, self.random_state = inner_folds, random_state

    def fit(self, visits: VisitDataset, y: ArrayLike | None = None) -> Self:
        train = self._training_visits(visits, y)
        folds, out_of_fold = self.folds(train), np.empty(len(train))
        for is_held in (folds == fold for fold in range(self.inner_folds)):
            out_of_fold[is_held] = _estimates(self._fitted(train[~is_held]), train[is_held])
        self.calibration_ = Calibration.of(out_of_fold, train.y, train.groups, train.scale)
        self.estimator_ = self._fitted(train)
        return self

    def uncalibrated(self, visits: VisitDataset) -> np.ndarray:
        return _estimates(self.estimator_, visits)

    def _forecast(self, visits: VisitDataset) -> Forecast:
        return self.calibration_.forecast(self.uncalibrated(visits), self.scale_)

    def _fitted(self, train: VisitDataset) -> Any:
        estimator = seeded_copy(self.estimator, self.random_state)
        if not takes_visits(estimator):
            estimator = SummaryRegressor(estimator)
        call_with_outcomes(estimator.fit, train)
        return estimator


class SummaryRegressor:
    """A scikit-learn model on the visits' summaries, standardised over its training visits.

    A missing value stays missing if the model allows that, and is otherwise the training mean.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        has_tags = isinstance(estimator, BaseEstimator)
        self._is_classifier = has_tags and is_classifier(estimator)
        allows_missing = has_tags and get_tags(estimator).input_tags.allow_nan
        steps = [StandardScaler()] if allows_missing else [StandardScaler(), SimpleImputer()]
        # A pipeline can choose its columns by name. Plain classes expect an array.
        self._scaling = make_pipeline(*steps).set_output(
            transform="pandas" if has_tags else "default"
        )

    def fit(self, visits: VisitDataset) -> Self:
        if self._is_classifier and not visits.scale.is_label:
            raise EvimoodError(
                f"{type(self.estimator).__name__} is a classifier, but {visits.corpus} has scores. "
                "Give a regressor."
            )
        summaries = visits.summaries().dropna(axis=1, how="all")
        self._columns = summaries.columns
        rows = self._scaling.fit_transform(summaries)
        try:
            self.estimator.fit(rows, visits.y)
        except AttributeError as error:
            if error.obj is not rows or not hasattr(visits, str(error.name)):
                raise
            raise EvimoodError(
                f"{type(self.estimator).__name__}.fit calls its first argument X, so it was given "
                f"a matrix, which has no `{error.name}`. To be given visits, call it `visits`."
            ) from error
        return self

    def predict(self, visits: VisitDataset) -> np.ndarray:
        rows = self._scaling.transform(visits.summaries().reindex(columns=self._columns))
        if not self._is_classifier:
            return self.estimator.predict(rows)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(rows)[:, 1]
        return self.estimator.decision_function(rows)  # calibration makes it a probability


def _estimates(estimator: Any, visits: VisitDataset) -> np.ndarray:
    estimates = np.asarray(estimator.predict(visits.blinded()), float)
    if estimates.size != len(visits):
        raise EvimoodError(
            f"predict gave an array of shape {estimates.shape} for {len(visits)} visits. Return "
            "one number for each visit."
        )
    if not np.isfinite(estimates).all():
        raise EvimoodError(
            f"predict gave NaN or infinity for {np.sum(~np.isfinite(estimates))} of {len(visits)} "
            "visits. Features are NaN where they are missing, so fill those in first."
        )
    return estimates.ravel()
