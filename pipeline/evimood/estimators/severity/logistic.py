"""The baseline for detection: logistic regression on the summaries that ridge has."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.ridge import Design, Linear
from evimood.statistics.intervals import subject_weights
from evimood.statistics.metrics import balancing_threshold
from evimood.statistics.model_selection import best_candidate

_PENALTIES = (100 / 3, 10 / 3, 1 / 3, 1 / 30)


@dataclass(frozen=True)
class Logistic(Linear):
    """`predict` gives the log-odds of reaching the cut-off."""

    class_scores: np.ndarray  # the median of those below the cut-off, and of the rest
    call_threshold: np.ndarray

    def probability(self, rows: np.ndarray) -> np.ndarray:
        return expit(self.predict(rows))

    def estimate(self, probabilities: np.ndarray) -> np.ndarray:
        return np.interp(probabilities, [0, 1], self.class_scores)


def fit_logistic_baseline(
    summaries: Mapping[str, np.ndarray], train: VisitDataset, folds: np.ndarray
) -> tuple[Logistic, np.ndarray] | None:
    """With its out-of-fold estimates. None unless every inner fold has both classes to learn."""
    if train.scale.cutoff is None:
        return None
    design, scores = Design.of(summaries), train.y
    labels, masks = scores >= train.scale.cutoff, [folds == fold for fold in np.unique(folds)]
    if any(len(set(labels[~is_held])) < 2 for is_held in masks):
        return None
    log_odds = np.empty((len(labels), len(_PENALTIES)))
    for is_held in masks:
        path = _path(design, labels, ~is_held, _PENALTIES)
        log_odds[is_held] = np.column_stack([fit.predict(design.rows[is_held]) for fit in path])
    losses = np.logaddexp(0, np.where(labels[:, None], -log_odds, log_odds))
    best, by_others = best_candidate(losses, train.groups)
    probabilities = expit(log_odds[np.arange(len(labels)), by_others])
    (whole,) = _path(design, labels, folds >= 0, _PENALTIES[best : best + 1])
    threshold = balancing_threshold(labels, probabilities, subject_weights(train.groups))
    model = Logistic(
        **vars(whole),
        class_scores=np.array([np.median(scores[~labels]), np.median(scores[labels])]),
        call_threshold=np.array(threshold),
    )
    return model, model.estimate(probabilities)


def _path(
    design: Design, labels: np.ndarray, chosen: np.ndarray, penalties: tuple[float, ...]
) -> list[Linear]:
    from sklearn.linear_model import LogisticRegression  # applying a model does not need it

    inputs, centre, factor = design.standardised(chosen)
    regression, path = LogisticRegression(warm_start=True, max_iter=1000), []
    for penalty in penalties:
        regression.set_params(alpha=penalty).fit(inputs, labels[chosen])
        path.append(
            Linear(centre, regression.coef_[0] * factor, np.array(regression.intercept_[0]))
        )
    return path
