"""A classifier from outside Evimood, as a sequential method."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from evimood.datasets.domains import DomainDataset
from evimood.errors import EvimoodError
from evimood.estimators.conventions import (
    call_with_outcomes,
    parameters_of,
    seeded_copy,
    takes_visits,
)
from evimood.estimators.sequential.base import MembershipScores, Outputs, SequentialClassifier
from evimood.statistics.metrics import balancing_weights

_LEAST_PROBABILITY = 1e-12


class AdaptedClassifier(SequentialClassifier):
    """Gives `estimator` each domain through its `partial_fit`, as visits or as a matrix.

    One that takes a matrix and has only `fit` is fitted again on all the domains so far.
    """

    def __init__(self, estimator: Any, random_state: int = 0) -> None:
        self.estimator, self.random_state = estimator, random_state

    @property
    def needs_old_data(self) -> bool:
        return not hasattr(self.estimator, "partial_fit")

    def membership_scores(
        self, domain: DomainDataset, before: Self | None = None
    ) -> MembershipScores:
        earlier = before._outputs(domain).log_odds if before else 0
        return MembershipScores(
            self._outputs(domain).log_odds - earlier, np.full(len(domain), np.nan)
        )

    def _reset(self) -> None:
        self.estimator_ = seeded_copy(self.estimator, self.random_state)
        self._kept: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        if takes_visits(self.estimator) and self.needs_old_data:
            raise EvimoodError("a class that takes visits needs a method partial_fit. Add one.")

    def _learn(self, domain: DomainDataset) -> None:
        if takes_visits(self.estimator):
            call_with_outcomes(self.estimator_.partial_fit, self._input(domain))
            return
        weights = balancing_weights(domain.labels)
        self._kept = [
            *self._kept * self.needs_old_data,
            (self._input(domain), domain.labels, weights),
        ]
        rows, labels, weights = map(np.concatenate, zip(*self._kept, strict=True))
        if self.needs_old_data:
            self.estimator_ = seeded_copy(self.estimator, self.random_state)
        fit = self.estimator_.fit if self.needs_old_data else self.estimator_.partial_fit
        options = {"classes": self.classes_}
        if getattr(self.estimator, "class_weight", None) is None:  # or it would balance them twice
            options["sample_weight"] = weights / weights.mean()
        fit(rows, labels, **{k: v for k, v in options.items() if k in parameters_of(fit)})

    def _outputs(self, domain: DomainDataset) -> Outputs:
        estimator, given = self.estimator_, self._input(domain)
        if hasattr(estimator, "predict_proba"):
            stated = np.asarray(estimator.predict_proba(given), float)
            positive = stated[:, -1] if stated.ndim == 2 else stated
            log_odds = logit(positive.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
        else:
            log_odds = np.asarray(estimator.decision_function(given), float)
        if log_odds.shape != (len(domain),) or not np.isfinite(log_odds).all():
            raise EvimoodError(
                f"predict_proba must give a row of two probabilities for each of {len(domain)} "
                "visits, with no NaN. Features are NaN where they are missing."
            )
        if hasattr(estimator, "predict_uncertainty"):
            return Outputs(log_odds, np.asarray(estimator.predict_uncertainty(given), float))
        return Outputs(log_odds, 2 * expit(-np.abs(log_odds)))

    def _input(self, domain: DomainDataset) -> Any:
        """A matrix has the rows that the networks get, with a missing value at the centre."""
        if takes_visits(self.estimator):
            return domain.visits
        rows = np.nan_to_num(self.layout_.apply(domain).rows).astype(float)
        return rows * np.sqrt(rows.shape[1])  # scikit-learn's defaults expect numbers near 1
