"""The comparison `summed`: a linear discriminant from summed, unprotected statistics.

Sums do not depend on the order of their terms, so it ends where training on all the domains
together would. It keeps no row, but the sums of a small corpus show which rows were in it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from evimood.evaluation.sequential.samples import Sample
from evimood.statistics.metrics import balancing_weights

_BARELY = 1e-4  # the shrinkage of a leverage test, which is sharpest with almost none


@dataclass(frozen=True)
class Discriminant:
    """Sums over domains, in which each domain and each class weighs the same."""

    shrinkage: float  # in mean variances of a column
    domains: int = 0
    class_means: np.ndarray | float = 0.0  # (2, width)
    second_moment: np.ndarray | float = 0.0  # (width, width)

    def learned(self, sample: Sample) -> "Discriminant":
        rows = np.nan_to_num(sample.rows).astype(float)  # a missing modality adds to no sum
        means = np.stack([rows[sample.labels == label].mean(axis=0) for label in (0, 1)])
        moment = (rows.T * balancing_weights(sample.labels)) @ rows
        sums = self.class_means + means, self.second_moment + moment
        return Discriminant(self.shrinkage, self.domains + 1, *sums)

    def predict(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The uncertainty grows with the Mahalanobis distance from the data seen."""
        means = np.asarray(self.class_means) / self.domains
        within = self.second_moment / self.domains - means.T @ means / 2
        width = len(within)
        ridge = max(self.shrinkage * np.trace(within) / width, 1e-12)
        inverse = cho_solve(cho_factor(within + ridge * np.eye(width)), np.eye(width))
        centred = np.nan_to_num(sample.rows - means.mean(axis=0))
        solved = centred @ inverse
        distance, usual = (centred * solved).sum(axis=1), width - ridge * np.trace(inverse)
        return solved @ (means[1] - means[0]), distance / np.maximum(distance + usual, 1e-12)

    def exposure(
        self, sample: Sample, before: "Discriminant | None"
    ) -> tuple[np.ndarray, np.ndarray]:
        own = self
        if before:
            sums = self.class_means - before.class_means, self.second_moment - before.second_moment
            own = Discriminant(self.shrinkage, 1, *sums)
        return own.predict(sample)[0], -replace(own, shrinkage=_BARELY).predict(sample)[1]
