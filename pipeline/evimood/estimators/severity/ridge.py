"""Ridge regression on a summary of each modality."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evimood.datasets.visits import VisitDataset
from evimood.statistics.model_selection import best_candidate
from evimood.statistics.moments import inverse_sd, known_moments

_PENALTIES = np.logspace(-2, 3, 16)


@dataclass(frozen=True)
class Linear:
    centre: np.ndarray
    weights: np.ndarray  # a column for each penalty, until one is chosen
    intercept: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """A missing value counts as the training mean."""
        return np.nan_to_num(rows - self.centre) @ self.weights + self.intercept

    def contributions(self, summaries: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """By kind, what it adds to the intercept."""
        terms = np.nan_to_num(np.hstack(list(summaries.values())) - self.centre) * self.weights
        starts = np.cumsum([0, *(rows.shape[1] for rows in summaries.values())])[:-1]
        return dict(zip(summaries, np.add.reduceat(terms, starts, axis=1).T, strict=True))


@dataclass(frozen=True)
class Design:
    """Summaries side by side. Each modality weighs the same, however many columns it has."""

    rows: np.ndarray
    balance: np.ndarray

    @classmethod
    def of(cls, summaries: Mapping[str, np.ndarray]) -> Design:
        widths = np.array([rows.shape[1] for rows in summaries.values()])
        return cls(np.hstack(list(summaries.values())), np.repeat(widths**-0.5, widths))

    def standardised(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those rows, with the centre and the factor that they gave."""
        centre, sd = known_moments(self.rows[chosen])
        factor = self.balance * inverse_sd(sd)
        return np.nan_to_num(self.rows[chosen] - centre) * factor, centre, factor


def fit_ridge(
    summaries: Mapping[str, np.ndarray], train: VisitDataset, folds: np.ndarray
) -> tuple[Linear, np.ndarray]:
    """The model, and each visit's out-of-fold estimate."""
    design = Design.of(summaries)
    return tuned(partial(_path, design, train.y), design.rows, train, folds)


def tuned[Model: Linear](
    fit_path: Callable[[np.ndarray], Model],
    rows: np.ndarray,
    train: VisitDataset,
    folds: np.ndarray,
) -> tuple[Model, np.ndarray]:
    """`fit_path` fits every penalty to the chosen rows, and the folds choose among them."""
    scores, masks = train.y, [folds == fold for fold in np.unique(folds)]
    path = fit_path(folds >= 0)
    by_penalty = np.empty((len(scores), path.weights.shape[1]))
    for is_held in masks:
        by_penalty[is_held] = fit_path(~is_held).predict(rows[is_held])
    best, by_others = best_candidate((by_penalty - scores[:, None]) ** 2, train.groups)
    out_of_fold = by_penalty[np.arange(len(scores)), by_others]
    offset, out_of_fold = median_offset(out_of_fold, train, folds)
    intercept = np.asarray(path.intercept + offset)
    return replace(path, weights=path.weights[:, best].copy(), intercept=intercept), out_of_fold


def median_offset(
    out_of_fold: np.ndarray, train: VisitDataset, folds: np.ndarray
) -> tuple[float, np.ndarray]:
    """What makes the median error 0, since scores are skewed and judged by absolute error.

    With it come the estimates, each moved by the offset that the other folds give.
    """
    errors = np.zeros(len(train)) if train.scale.is_label else train.y - out_of_fold
    by_others = {fold: np.median(errors[folds != fold]) for fold in np.unique(folds)}
    return float(np.median(errors)), out_of_fold + [by_others[fold] for fold in folds]


def _path(design: Design, scores: np.ndarray, chosen: np.ndarray) -> Linear:
    """Every penalty's solution, from one decomposition of the smaller Gram matrix."""
    inputs, centre, factor = design.standardised(chosen)
    mean = scores[chosen].mean()
    targets, is_wide = scores[chosen] - mean, len(inputs) < inputs.shape[1]
    values, vectors = np.linalg.eigh(inputs @ inputs.T if is_wide else inputs.T @ inputs)
    projected = vectors.T @ (targets if is_wide else inputs.T @ targets)
    solved = vectors @ (projected[:, None] / (values[:, None] + _PENALTIES))
    weights = inputs.T @ solved if is_wide else solved
    return Linear(centre, weights * factor[:, None], np.asarray(mean))
