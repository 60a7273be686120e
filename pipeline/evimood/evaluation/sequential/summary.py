"""Totals of a sequential experiment, for the report and for `dvc metrics`.

A figure with an interval is a list: its value, then the ends of its 95% subject-bootstrap interval.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from evimood.evaluation.sequential.audit import audit_order
from evimood.evaluation.sequential.methods import NEEDS_OLD_DATA
from evimood.evaluation.sequential.protocol import Order
from evimood.statistics import metrics
from evimood.statistics.bootstrap import resampled, with_interval, with_intervals

_REFERENCES = ("udil-dd", "pooled")


def summarise_order(order: Order) -> dict[str, Any]:
    by_method = dict(list(order.predictions.groupby("method", sort=False)))
    draws = {method: _draws(rows, order.names) for method, rows in by_method.items()}
    settings, first = order.settings, order.rounds[0]
    return {
        "domains": [
            {
                **domain.description(train),
                "held_out_split": domain.held_out_split,
                "tested_visits": int(held.sum()),
                "tested_positive": int(domain.visits.label[held].sum()),
                "left_out": domain.left_out,
                "too_few_to_protect": train.is_too_small_for(settings.protection),
                "shares_people": domain.features.about["shares_people_across_splits"],
            }
            for domain, train, held in zip(order.domains, first.train, first.held_out, strict=True)
        ],
        "settings": settings.model_dump(),
        "methods": {
            method: _method(method, rows, draws, order) for method, rows in by_method.items()
        },
        "membership": audit_order(order),
    }


def classification_draws(rows: pd.DataFrame, seed: int = 0) -> metrics.Metrics:
    """Calibration is judged with both labels weighing the same, as the probabilities assume."""
    labels, chances, doubt = (rows[n].to_numpy() for n in ("label", "probability", "uncertainty"))
    calls, balance = chances > 0.5, metrics.balancing_weights(labels)

    def statistics(weights: np.ndarray) -> metrics.Metrics:
        found = metrics.decision_metrics(labels, calls, weights)
        found |= metrics.ranking_metrics(labels, chances, weights)
        found |= metrics.probability_metrics(labels, chances, weights * balance)
        if not np.isnan(doubt).any():
            found["error_auroc"] = metrics.ranking_metrics(calls != labels, doubt, weights)["auroc"]
        return found

    return resampled(statistics, rows.subject.to_numpy(str), seed)


def _draws(rows: pd.DataFrame, domains: list[str]) -> dict[str, metrics.Metrics]:
    """By domain, after the last stage, with what it forgot since its own."""
    cells = dict(list(rows.groupby(["domain", "stage"])))
    found = {}
    for stage, name in enumerate(domains, 1):
        seed = sorted(domains).index(name)  # the same in every order, so that orders pair up
        found[name] = classification_draws(cells[name, len(domains)], seed)
        if stage < len(domains):
            fresh = _balanced_accuracy_draws(cells[name, stage], seed)
            found[name]["forgetting"] = fresh - found[name]["balanced_accuracy"]
    return found


def _balanced_accuracy_draws(rows: pd.DataFrame, seed: int) -> np.ndarray:
    decided = partial(
        metrics.decision_metrics, rows.label.to_numpy(), rows.probability.to_numpy() > 0.5
    )
    return resampled(decided, rows.subject.to_numpy(str), seed)["balanced_accuracy"]


def _method(
    method: str, rows: pd.DataFrame, draws: dict[str, dict[str, metrics.Metrics]], order: Order
) -> dict[str, Any]:
    own, names = draws[method], order.names
    means = {
        metric: np.mean([of[metric] for of in own.values() if metric in of], axis=0)
        for metric in own[names[0]]
    }
    means.setdefault("forgetting", np.zeros(2))
    means["backward_transfer"] = -means["forgetting"]
    matrix = np.zeros((len(names), len(names)))
    for (stage, name), cell in rows.groupby(["stage", "domain"]):
        score = metrics.balanced_accuracy(cell.label.to_numpy(), cell.probability.to_numpy())
        matrix[stage - 1, names.index(name)] = score

    def gain_over(other: str) -> dict[str, Any]:
        gains = {
            n: own[n]["balanced_accuracy"] - draws[other][n]["balanced_accuracy"] for n in names
        }
        mean = np.mean(list(gains.values()), axis=0)
        return {"mean": with_interval(mean), "domains": with_intervals(gains)}

    return {
        **with_intervals(means),
        "domains": {name: with_intervals(own[name]) for name in names},
        "gain_over": {
            other: gain_over(other) for other in _REFERENCES if other in draws and other != method
        },
        "matrix": matrix.tolist(),
        "needs_old_data": method in NEEDS_OLD_DATA,
        "trials_chosen": [own.method.trial for own in order.by_method.get(method, [])],
    }
