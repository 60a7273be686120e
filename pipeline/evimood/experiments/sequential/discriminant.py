"""The method `evimood`: a linear discriminant from summed statistics.

Sums do not depend on the order of their terms, so it ends where training on all the domains
together would, and it keeps no row of data.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from evimood.experiments.sequential.domains import Sample


@dataclass(frozen=True)
class Discriminant:
    """Sums over domains, in which each domain and each class weighs the same."""

    domains: np.ndarray  # how many, as an array of no dimensions
    class_means: np.ndarray  # (2, width)
    second_moment: np.ndarray  # (width, width)

    @classmethod
    def of(cls, sample: Sample) -> "Discriminant":
        rows = sample.embeddings.astype(np.float64)
        means = np.stack([rows[sample.labels == label].mean(axis=0) for label in (0, 1)])
        return cls(np.array(1.0), means, (rows.T * sample.class_weights) @ rows)

    def __add__(self, other: "Discriminant") -> "Discriminant":
        return Discriminant(*map(np.add, vars(self).values(), vars(other).values()))

    def predict(self, embeddings: np.ndarray, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
        """The chance of label 1 if both were equally common, and an uncertainty from 0 to 1.

        The uncertainty grows with the Mahalanobis distance from the data seen.
        """
        means = self.class_means / self.domains
        within = self.second_moment / self.domains - means.T @ means / 2
        width = len(within)
        ridge = max(shrinkage * np.trace(within) / width, 1e-9)
        factor = cho_factor(within + ridge * np.eye(width))
        centred = embeddings - means.mean(axis=0)
        distance = (centred * cho_solve(factor, centred.T).T).sum(axis=1)
        usual = width - ridge * np.trace(cho_solve(factor, np.eye(width)))
        probability = expit(centred @ cho_solve(factor, means[1] - means[0]))
        return probability, distance / np.maximum(distance + usual, 1e-12)
