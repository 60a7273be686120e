"""The statistics of the method `evimood`: stacked estimates, with a cross-conformal interval."""

from dataclasses import dataclass

import numpy as np

from evimood.settings.scales import Scale
from evimood.statistics.calibration import Calibration
from evimood.statistics.model_selection import averaged_candidate

_WEIGHTINGS_TRIED = 2000
_EXPONENTS = np.linspace(0, 2, 21)


@dataclass(frozen=True)
class StackingWeights:
    weights: np.ndarray  # of the members; they sum to 1
    exponent: np.ndarray  # how strongly the interval follows the model's own uncertainty

    def estimate(self, members: np.ndarray) -> np.ndarray:
        return members @ self.weights

    def spread(self, uncertainty: np.ndarray) -> np.ndarray:
        return uncertainty**self.exponent


def fit_stacking(
    members: np.ndarray,
    prior: np.ndarray,
    uncertainty: np.ndarray,
    scores: np.ndarray,
    subjects: np.ndarray,
    scale: Scale,
) -> tuple[StackingWeights, Calibration]:
    """From out-of-fold estimates (visits, members) and uncertainties, relative to the usual one.

    `prior` is the Dirichlet prior of the weights.
    """
    power = scale.error_power
    candidates = np.random.default_rng(0).dirichlet(prior, _WEIGHTINGS_TRIED)
    errors = np.clip(members @ candidates.T, scale.low, scale.high) - scores[:, None]
    weights, by_others = averaged_candidate(candidates, np.abs(errors) ** power, subjects, power)
    estimates = (members * by_others).sum(axis=1)

    errors = np.abs(np.clip(estimates, scale.low, scale.high) - scores)
    # So that each exponent gives the same mean width.
    centred = uncertainty / np.exp(np.log(uncertainty).mean())
    losses = errors[:, None] / centred[:, None] ** _EXPONENTS
    exponent, by_others = averaged_candidate(_EXPONENTS, losses, subjects)
    calibration = Calibration.of(estimates, scores, subjects, scale, uncertainty**by_others)
    return StackingWeights(weights, np.asarray(exponent)), calibration
