"""What the regressors on visits have in common."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from evimood.datasets.splits import subject_folds
from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.conventions import require_visits
from evimood.extractors.recipes import require_same_recipes
from evimood.statistics.calibration import Forecast


class VisitRegressor(RegressorMixin, BaseEstimator, ABC):
    coverage: float
    inner_folds: int
    random_state: int

    def predict(self, visits: VisitDataset) -> np.ndarray:
        """Each visit's estimate, within the scale."""
        return np.clip(self.forecast(visits).estimate, self.scale_.low, self.scale_.high)

    def predict_interval(self, visits: VisitDataset, coverage: float | None = None) -> np.ndarray:
        """(visits, 2): the ends of an interval that should hold that share of the scores."""
        level = self.coverage if coverage is None else coverage
        if not 0 < level < 1:
            raise EvimoodError(f"coverage is {level}. Give a share between 0 and 1, such as 0.9.")
        return np.column_stack(self.forecast(visits).interval(self.scale_, level))

    def forecast(self, visits: VisitDataset) -> Forecast:
        """The estimates, with intervals at any level and whatever else the model gives."""
        check_is_fitted(self)
        require_visits(self, visits)
        recipes = {kind: visits.features.recipes[kind] for kind in visits.kinds}
        if not require_same_recipes(self.recipes_, recipes):
            raise EvimoodError(
                f"The model reads {', '.join(self.recipes_)}, and these visits have none of that."
            )
        return self._forecast(visits)

    def score(
        self,
        visits: VisitDataset,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """R², by default against the visits' scores."""
        return super().score(visits, visits.y if y is None else y, sample_weight)

    def folds(self, visits: VisitDataset) -> np.ndarray:
        """Each training visit's inner fold."""
        if (subjects := len(set(visits.groups))) < self.inner_folds:
            raise EvimoodError(
                f"There are {subjects} scored subjects to train on, and inner_folds is "
                f"{self.inner_folds}. Add subjects."
            )
        return subject_folds(visits.groups, visits.y, self.inner_folds, self.random_state)

    def _training_visits(self, visits: VisitDataset, y: ArrayLike | None) -> VisitDataset:
        """Those with an outcome. It also notes what later visits must agree with."""
        require_visits(self, visits)
        labelled = visits.labelled(y)
        self.scale_ = labelled.scale
        self.recipes_ = {kind: visits.features.recipes[kind] for kind in visits.kinds}
        return labelled

    @abstractmethod
    def _forecast(self, visits: VisitDataset) -> Forecast: ...
