"""The comparison `summed`: a linear discriminant from summed, unprotected statistics.

Sums do not depend on the order of their terms, so it ends where training on all the domains
together would. It keeps no row, but the sums of a small corpus show which rows were in it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from evimood.datasets.domains import DomainDataset
from evimood.estimators.sequential.base import MembershipScores, Outputs, SequentialClassifier
from evimood.estimators.sequential.inputs import LabelledRows
from evimood.statistics.metrics import balancing_weights

_LEAST_SHRINKAGE = 1e-4  # for a leverage test, which is sharpest with almost none


@dataclass(frozen=True)
class Discriminant:
    """Sums over domains, in which each domain and each class weighs the same."""

    shrinkage: float  # in mean variances of a column
    domains: int = 0
    class_means: np.ndarray | float = 0.0  # (2, width)
    second_moment: np.ndarray | float = 0.0  # (width, width)

    def with_domain(self, domain: LabelledRows) -> Discriminant:
        rows = np.nan_to_num(domain.rows).astype(float)  # a missing modality adds to no sum
        means = np.stack([rows[domain.labels == label].mean(axis=0) for label in (0, 1)])
        moment = (rows.T * balancing_weights(domain.labels)) @ rows
        sums = self.class_means + means, self.second_moment + moment
        return Discriminant(self.shrinkage, self.domains + 1, *sums)

    def predict(self, domain: LabelledRows) -> Outputs:
        """The uncertainty grows with the Mahalanobis distance from the data seen."""
        means = np.asarray(self.class_means) / self.domains
        within = self.second_moment / self.domains - means.T @ means / 2
        width = len(within)
        ridge = max(self.shrinkage * np.trace(within) / width, 1e-12)
        inverse = cho_solve(cho_factor(within + ridge * np.eye(width)), np.eye(width))
        centred = np.nan_to_num(domain.rows - means.mean(axis=0))
        solved = centred @ inverse
        distance, usual = (centred * solved).sum(axis=1), width - ridge * np.trace(inverse)
        return Outputs(
            solved @ (means[1] - means[0]), distance / np.maximum(distance + usual, 1e-12)
        )

    def since(self, before: Discriminant) -> Discriminant:
        sums = self.class_means - before.class_means, self.second_moment - before.second_moment
        return Discriminant(self.shrinkage, self.domains - before.domains, *sums)


class SummedDiscriminantClassifier(SequentialClassifier):
    def __init__(self, shrinkage: float = 30.0) -> None:
        self.shrinkage = shrinkage

    def membership_scores(
        self, domain: DomainDataset, before: Self | None = None
    ) -> MembershipScores:
        sums, rows = (
            self.sums_.since(before.sums_) if before else self.sums_,
            self.layout_.apply(domain),
        )
        distance = replace(sums, shrinkage=_LEAST_SHRINKAGE).predict(rows).uncertainty
        return MembershipScores(sums.predict(rows).log_odds, -distance)

    def _reset(self) -> None:
        self.sums_: Discriminant = Discriminant(self.shrinkage)

    def _learn(self, domain: DomainDataset) -> None:
        self.sums_ = self.sums_.with_domain(self.layout_.apply(domain))

    def _outputs(self, domain: DomainDataset) -> Outputs:
        return self.sums_.predict(self.layout_.apply(domain))
