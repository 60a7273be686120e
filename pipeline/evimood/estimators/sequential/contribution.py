"""What one site adds to the method `evimood`: a ridge classifier and a centre, both with noise.

The site's second-order statistics stay with it. The noise on each released vector is set by how
far one of its subjects moves that vector, so a small cohort gets much and a large one little.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from evimood.datasets.splits import subject_folds
from evimood.estimators.sequential.inputs import LabelledRows
from evimood.runtime.digests import digest
from evimood.statistics.calibration import fit_logistic
from evimood.statistics.intervals import subject_weights
from evimood.statistics.metrics import balancing_weights
from evimood.statistics.moments import is_present, known_moments

_FOLDS = 5
_STRONGEST_PENALTY, _WEAKEST_PENALTY = 1.0, 0.02  # in total variances of a row
# Separations add as squares, so these two shares spend all of it.
_FOR_WEIGHTS, _FOR_CENTRE = 0.75**0.5, 0.5
_LEAST_SLOPE = 0.01  # a classifier with no skill keeps its ranking, at probabilities near 0.5


@dataclass(frozen=True)
class Contribution:
    weights: np.ndarray  # from a row to log-odds
    intercepts: np.ndarray  # for each modality, as are the spread and the noise
    centre: np.ndarray  # NaN in the columns that the site lacked
    spread: np.ndarray  # the mean squared distance of its rows from their true centre
    noise: np.ndarray  # the root mean square of what was added to the centre

    def log_odds(self, rows: np.ndarray, blocks: list[slice]) -> np.ndarray:
        """A missing modality has no effect; a missing column takes the centre's value."""
        total = np.zeros(len(rows))
        for block, intercept in zip(blocks, self.intercepts, strict=False):
            columns = rows[:, block]
            filled = np.where(np.isnan(columns), np.nan_to_num(self.centre[block]), columns)
            total += is_present(columns) * (filled @ self.weights[block] + intercept)
        return total

    def distances(self, rows: np.ndarray, blocks: list[slice]) -> np.ndarray:
        """(visits, modalities): squared, and erring on the far side by the noise's usual effect."""
        distances = np.full((len(rows), len(blocks)), np.nan)
        for number, (block, noise) in enumerate(zip(blocks, self.noise, strict=False)):
            squares = (rows[:, block] - self.centre[block]) ** 2
            known = np.count_nonzero(~np.isnan(squares), axis=1)
            unbiased = np.nansum(squares, axis=1) - known * noise**2
            margin = 2 * noise * np.sqrt(np.maximum(unbiased, self.spread[number]))
            distances[:, number] = np.where(known > 0, np.maximum(unbiased, 0) + margin, np.nan)
        return distances


def contribute(
    domain: LabelledRows, blocks: list[slice], separation: float, trials: int
) -> Contribution:
    """`separation` is how far a typical subject moves the release, in SDs of the noise."""
    is_known = ~np.isnan(domain.rows).all(axis=0)
    whole = _Ridges(domain)
    penalties = np.geomspace(_STRONGEST_PENALTY, _WEAKEST_PENALTY, trials)
    noise_sds = np.array([whole.influence(p) for p in penalties]) / (_FOR_WEIGHTS * separation)
    out_of_fold = _out_of_fold(domain, penalties)
    # The penalty is chosen for the accuracy to be expected once the noise is in.
    blur = np.linalg.norm(whole.centred, axis=1)[:, None] * noise_sds + 1e-12
    best = int((whole.balance @ ndtr(whole.signs[:, None] * out_of_fold / blur)).argmax())

    # Seeded by the site's own data: it can be repeated there, and guessed nowhere else.
    secret = digest(sorted(zip(domain.contents, map(int, domain.labels), strict=True)))
    draws = np.zeros((2, len(is_known)))
    draws[:, is_known] = np.random.default_rng(int(secret, 16)).normal(size=(2, is_known.sum()))
    added = noise_sds[best] * draws[0]
    as_released = out_of_fold[:, best] + whole.centred @ added
    slope = fit_logistic(as_released, domain.labels, whole.balance * len(set(domain.subjects)))[0]
    weights = (whole.weights(penalties[best]) + added) * max(
        slope, _LEAST_SLOPE / (as_released.std() or 1)
    )

    intercepts = np.array([-whole.centre[block] @ weights[block] for block in blocks])
    places = [
        _place(domain, block, draws[1, block] / (_FOR_CENTRE * separation)) for block in blocks
    ]
    centres, spreads, noises = zip(*places, strict=True)
    return Contribution(
        weights, intercepts, np.concatenate(centres), np.array(spreads), np.array(noises)
    )


def _place(
    domain: LabelledRows, block: slice, draws: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """One modality's noisy centre, its rows' spread, and the size of that noise."""
    rows = domain.rows[:, block]
    centre, has = known_moments(rows)[0], is_present(rows)
    if not has.any():
        return centre, np.nan, np.nan
    centred = np.nan_to_num(rows - centre)
    added = draws * _typical_move(centred / has.sum(), domain)
    noise = np.sqrt((added[~np.isnan(centre)] ** 2).mean())
    return centre + added, (centred[has] ** 2).sum(axis=1).mean(), noise


class _Ridges:
    """Class-balanced ridge classifiers for any penalty, from one decomposition."""

    def __init__(self, domain: LabelledRows) -> None:
        self._sample, self.signs = domain, 2.0 * domain.labels - 1
        self.balance = balancing_weights(domain.labels) * subject_weights(domain.subjects)
        self.balance /= 2 * np.bincount(domain.labels, self.balance)[domain.labels]
        known = self.balance @ ~np.isnan(domain.rows)
        self.centre = self.balance @ np.nan_to_num(domain.rows) / np.maximum(known, 1e-12)
        self.centred = np.nan_to_num(domain.rows - self.centre)
        lengths = np.linalg.norm(self.centred, axis=1).clip(1e-9)
        self._variance = self.balance @ lengths**2
        # Each row is clipped to a maximum norm, or an outlier would show through any noise.
        self._rows = self.centred * np.minimum(1, np.sqrt(self._variance) / lengths)[:, None]
        weighted = self._rows * np.sqrt(self.balance)[:, None]
        _, singular, self._axes = np.linalg.svd(weighted, full_matrices=False)
        self._energies, self._along = singular**2, self._rows @ self._axes.T

    def weights(self, penalty: float) -> np.ndarray:
        return (self.balance * self.signs) @ self._solved(penalty) @ self._axes

    def influence(self, penalty: float) -> float:
        solved = self._solved(penalty)
        leverage = self.balance * (solved * self._along).sum(axis=1)
        left_out = (self.signs - self._rows @ self.weights(penalty)) / (1 - leverage)
        return _typical_move(solved * (self.balance * left_out)[:, None], self._sample)

    def _solved(self, penalty: float) -> np.ndarray:
        return self._along / (self._energies + penalty * self._variance)


def _typical_move(moves: np.ndarray, domain: LabelledRows) -> float:
    """The root mean square of a subject's total move, in the class where that is larger."""
    people, positions = np.unique(domain.subjects, return_inverse=True)
    totals = np.zeros((len(people), moves.shape[1]))
    np.add.at(totals, positions, moves)
    squares = (totals**2).sum(axis=1)
    return max(np.sqrt(squares[np.unique(positions[domain.labels == n])].mean()) for n in (0, 1))


def _out_of_fold(domain: LabelledRows, penalties: np.ndarray) -> np.ndarray:
    folds = subject_folds(domain.subjects, domain.labels, _FOLDS, 0)
    margins = np.zeros((len(domain), len(penalties)))
    for held in (folds == fold for fold in np.unique(folds)):
        if len(set(domain.labels[~held])) == 2:
            ridges = _Ridges(domain[~held])
            weights = np.column_stack([ridges.weights(penalty) for penalty in penalties])
            margins[held] = np.nan_to_num(domain.rows[held] - ridges.centre) @ weights
    return margins
