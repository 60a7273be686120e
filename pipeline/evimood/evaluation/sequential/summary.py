"""The results of one order of domains, for the report and for `dvc metrics`."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from evimood.estimators.sequential.inputs import is_too_small
from evimood.evaluation.sequential.audit import audit_order
from evimood.evaluation.sequential.protocol import Order
from evimood.evaluation.sequential.results import MethodResults, OrderResults, TestedDomain
from evimood.evaluation.sequential.verdicts import Verdicts
from evimood.statistics import metrics
from evimood.statistics.bootstrap import resampled, with_interval, with_intervals

_REFERENCES = ("udil-dd", "pooled")

Draws = Mapping[str, metrics.Metrics]  # by domain


def summarise_order(order: Order) -> OrderResults:
    by_method = dict(list(order.predictions.groupby("method", sort=False)))
    draws = {method: _draws(rows, order.names) for method, rows in by_method.items()}
    first, verdicts = order.rounds[0], _verdicts(order)
    return OrderResults(
        domains=[
            TestedDomain(
                **dict(domain.description(train)),
                held_out_split=domain.held_out_split,
                tested_visits=len(test),
                tested_positive=int(test.labels.sum()),
                tested_subjects=verdicts.subjects([domain.name]),
                left_out=domain.left_out,
                too_few_to_protect=is_too_small(train, order.settings.protection),
                shares_people=domain.features.about.shares_people_across_splits,
            )
            for domain, train, test in zip(order.domains, first.train, first.test, strict=True)
        ],
        settings=order.settings,
        methods={
            name: _method(name, rows, draws, order, verdicts) for name, rows in by_method.items()
        },
        membership=audit_order(order),
        comparisons=verdicts.comparisons,
        forgets_least=verdicts.forgets_least,
    )


def classification_draws(rows: pd.DataFrame, seed: int = 0) -> metrics.Metrics:
    """Calibration is judged with both labels weighing the same, as the probabilities assume."""
    labels, probabilities, uncertainty = (
        rows[n].to_numpy() for n in ("label", "probability", "uncertainty")
    )
    predicted, balance = probabilities > 0.5, metrics.balancing_weights(labels)

    def statistics(weights: np.ndarray) -> metrics.Metrics:
        values = metrics.decision_metrics(labels, predicted, weights)
        values |= metrics.ranking_metrics(labels, probabilities, weights)
        values |= metrics.probability_metrics(labels, probabilities, weights, balance)
        if not np.isnan(uncertainty).any():
            values["error_auroc"] = metrics.ranking_metrics(
                predicted != labels, uncertainty, weights
            )["auroc"]
        return values

    return resampled(statistics, rows.subject.to_numpy(str), seed)


def _verdicts(order: Order) -> Verdicts:
    runs = {name: by_seed[0] for name, by_seed in order.by_method.items()}
    variants = {name: run.method for name, run in runs.items() if run.method.is_variant}
    # The sweep over the alignment weight is drawn as a curve, with no verdicts.
    ablations = [name for name, variant in variants.items() if variant.trade_off is None]
    return Verdicts(
        order.predictions,
        order.names,
        challengers=[*order.settings.methods, *ablations],
        unranked=[*variants, *(name for name, run in runs.items() if run.needs_old_data)],
    )


def _draws(rows: pd.DataFrame, domains: list[str]) -> Draws:
    """After the last stage, with what was forgotten of each domain since its stage."""
    cells = dict(list(rows.groupby(["domain", "stage"])))
    draws = {}
    for stage, name in enumerate(domains, 1):
        seed = sorted(domains).index(name)  # the same in every order, so that orders pair up
        draws[name] = classification_draws(cells[name, len(domains)], seed)
        if stage < len(domains):
            fresh = _balanced_accuracy_draws(cells[name, stage], seed)
            draws[name]["forgetting"] = fresh - draws[name]["balanced_accuracy"]
    return draws


def _balanced_accuracy_draws(rows: pd.DataFrame, seed: int) -> np.ndarray:
    decided = partial(
        metrics.decision_metrics, rows.label.to_numpy(), rows.probability.to_numpy() > 0.5
    )
    return resampled(decided, rows.subject.to_numpy(str), seed)["balanced_accuracy"]


def _matrix(rows: pd.DataFrame, domains: list[str]) -> np.ndarray:
    """Balanced accuracy, by stage and domain."""
    matrix = np.zeros((len(domains), len(domains)))
    for (stage, domain), cell in rows.groupby(["stage", "domain"]):
        accuracy = metrics.balanced_accuracy(cell.label.to_numpy(), cell.probability.to_numpy())
        matrix[stage - 1, domains.index(domain)] = accuracy
    return matrix


def _method(
    name: str, rows: pd.DataFrame, draws: Mapping[str, Draws], order: Order, verdicts: Verdicts
) -> MethodResults:
    by_domain, domains, runs = draws[name], order.names, order.by_method.get(name, [])
    means = {
        metric: np.mean(
            [values[metric] for values in by_domain.values() if metric in values], axis=0
        )
        for metric in by_domain[domains[0]]
    }
    means.setdefault("forgetting", np.zeros(2))
    means["backward_transfer"] = -means["forgetting"]
    by_seed = [_matrix(seed_rows, domains) for _, seed_rows in rows.groupby("seed", sort=False)]

    def gain_over(other: str) -> dict[str, object]:
        gains = {
            d: by_domain[d]["balanced_accuracy"] - draws[other][d]["balanced_accuracy"]
            for d in domains
        }
        return {
            "mean": with_interval(np.mean(list(gains.values()), axis=0)),
            "domains": with_intervals(gains),
        }

    references = [other for other in (*_REFERENCES, *order.settings.methods) if other in draws]
    variant = runs[0].method if runs and runs[0].method.is_variant else None
    return MethodResults.model_validate(
        {
            **with_intervals(means),
            "domains": {
                domain: with_intervals(by_domain[domain]) | {"signal_p": signal_p}
                for domain, signal_p in verdicts.domain_signal_p[name][domains].items()
            },
            "gain_over": {other: gain_over(other) for other in references if other != name},
            "matrix": _matrix(rows, domains).tolist(),
            "balanced_accuracy_by_seed": [matrix[-1].mean() for matrix in by_seed],
            "forgetting_by_seed": [
                (matrix.diagonal() - matrix[-1]).sum() / max(len(domains) - 1, 1)
                for matrix in by_seed
            ],
            "signal_p": verdicts.signal_p[name],
            "corrected_signal_p": verdicts.corrected_signal_p[name],
            "learned_earlier_domains": name in verdicts.learned_earlier,
            "needs_old_data": any(run.needs_old_data for run in runs),
            "trials_chosen": [run.method.trial for run in runs],
            **({"is_variant": True, "trade_off": variant.trade_off} if variant else {}),
        }
    )
