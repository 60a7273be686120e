"""What every classifier that learns one domain at a time has in common."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from evimood.datasets.domains import DomainDataset
from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.conventions import require_visits
from evimood.estimators.model_files import Tensors
from evimood.estimators.sequential.inputs import Layout
from evimood.extractors.recipes import Recipe, require_same_recipes

Visits = VisitDataset | DomainDataset


class Outputs(NamedTuple):
    log_odds: np.ndarray  # of label 1, if both labels were equally common
    uncertainty: np.ndarray  # from 0 to 1


class MembershipScores(NamedTuple):
    """What the holder of a model can compute, to tell who it was trained on."""

    log_odds: np.ndarray
    leverage: np.ndarray  # high for members; NaN if the model offers no such test


class SequentialClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Each call of `partial_fit` learns one more domain, such as a site or a corpus."""

    layout_: Layout
    recipes_: dict[str, Recipe]
    n_domains_: int

    @property
    def needs_old_data(self) -> bool:
        return False

    def fit(self, visits: Visits, y: ArrayLike | None = None) -> Self:
        """Forgets any earlier domain, and learns this one."""
        return self.start().partial_fit(visits, y)

    def partial_fit(
        self, visits: Visits, y: ArrayLike | None = None, classes: object = None
    ) -> Self:
        """Learns the visits that have a label. `y` takes the place of their labels."""
        domain = self._labelled_domain(visits, y)
        if not hasattr(self, "layout_"):
            self.start()
        require_same_recipes(self.recipes_, domain.recipes)
        self.recipes_ = {**self.recipes_, **domain.recipes}
        self.layout_ = self.layout_.extended(domain)
        self._learn(domain)
        self.n_domains_ += 1
        return self

    def start(self, layout: Layout | None = None) -> Self:
        """Makes it a classifier that has learned nothing.

        A study gives the `layout` of all its domains. Otherwise each domain adds its modalities.
        """
        self.classes_, self.n_domains_ = np.array([0, 1]), 0
        self.layout_, self.recipes_ = layout or Layout({}), {}
        self._reset()
        return self

    def predict(self, visits: Visits) -> np.ndarray:
        """The likelier label of each visit."""
        return (self.decision_function(visits) > 0).astype(int)

    def predict_proba(self, visits: Visits) -> np.ndarray:
        """(visits, 2): the probability of label 0 and of 1, as if both were equally common."""
        probability = expit(self.decision_function(visits))
        return np.column_stack([1 - probability, probability])

    def decision_function(self, visits: Visits) -> np.ndarray:
        """The log-odds of label 1."""
        return self.outputs(visits).log_odds.astype(float)

    def predict_uncertainty(self, visits: Visits) -> np.ndarray:
        """From 0 to 1 for each visit."""
        return self.outputs(visits).uncertainty.astype(float)

    def score(
        self,
        visits: VisitDataset,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The accuracy, by default against the visits' labels."""
        return super().score(visits, visits.as_label().y if y is None else y, sample_weight)

    def outputs(self, visits: Visits) -> Outputs:
        check_is_fitted(self)
        domain = self._domain(visits)
        shared = require_same_recipes(self.recipes_, domain.recipes)
        # A study also asks about domains that are still to come, which may share no modality.
        if isinstance(visits, VisitDataset) and not shared:
            raise EvimoodError(
                f"The model reads {', '.join(self.recipes_)}, and these visits have none of that."
            )
        return self._outputs(domain)

    @abstractmethod
    def membership_scores(
        self, domain: DomainDataset, before: Self | None = None
    ) -> MembershipScores:
        """With the classifier from the stage `before`, they are of the last domain's part alone."""

    def tensors(self) -> Tensors:
        """All that it has learned, if it is one of those that can be saved."""
        raise NotImplementedError

    def restore(self, tensors: Tensors) -> None:
        """From `tensors`, after `start` with the same layout."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return getattr(self, "n_domains_", 0) > 0

    @abstractmethod
    def _reset(self) -> None: ...

    @abstractmethod
    def _learn(self, domain: DomainDataset) -> None: ...

    @abstractmethod
    def _outputs(self, domain: DomainDataset) -> Outputs: ...

    def _domain(self, visits: Visits) -> DomainDataset:
        if isinstance(visits, DomainDataset):
            return visits
        require_visits(self, visits)
        return DomainDataset.of(visits)

    def _labelled_domain(self, visits: Visits, y: ArrayLike | None) -> DomainDataset:
        if isinstance(visits, VisitDataset):
            visits = visits.as_label().labelled(y)
            if set(visits.y) != {0, 1}:
                raise EvimoodError(
                    f"Cannot learn {visits.corpus}: it needs visits with label 0 and with label 1, "
                    "and no other. Give the corpus labels or a cut-off, and as y give labels, such "
                    "as visits.table.label."
                )
        return self._domain(visits)
