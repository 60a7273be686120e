"""From held-out predictions to each method's figures, with paired comparisons and subgroups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evimood.datasets.covariates import as_groups
from evimood.evaluation.severity import comparisons
from evimood.evaluation.severity.held_out import NOMINAL_LEVELS, HeldOut
from evimood.evaluation.severity.results import Gains, MethodResults, Subgroup
from evimood.evaluation.severity.within_person import within_person
from evimood.settings.scales import Scale
from evimood.statistics import metrics
from evimood.statistics.bootstrap import Estimate, resampled, share_with_interval, with_intervals
from evimood.statistics.significance import sign_flip_p_values

_SHARES = ("coverage", "missed_above", "missed_below")


def score_methods(
    held_out: HeldOut,
    references: Sequence[str],
    families: Sequence[comparisons.Family],
    follows_people: bool = True,
) -> dict[str, MethodResults]:
    """Each method has its gain over each of the `references`. Those in `families` are tested."""
    tables, scale = held_out.by_method, held_out.scale
    draws = {m: _resampled_metrics(rows, scale, held_out.level) for m, rows in tables.items()}
    signal, losses = comparisons.signal_tests(held_out), comparisons.losses(held_out)
    tests = {
        pair: {"corrected_p": p, "verdict": verdict}
        for pair, (p, verdict) in comparisons.verdicts(held_out, families, signal).items()
    }
    visits = tables["median"]
    over_median = losses.rsub(losses["median"], axis=0).to_numpy()
    p_values = sign_flip_p_values(over_median, visits.subject.to_numpy(str))
    return {
        method: MethodResults.model_validate(
            {
                **_figures(draws[method], rows),
                "gain_over": {
                    other: _gains(draws[other], draws[method]) | tests.get((method, other), {})
                    for other in references
                    if other in draws and other != method
                },
                "signal_p": signal[method],
                "p_value": p_value,
                "by_seed": losses[method].groupby(visits.seed).mean().to_dict(),
                "within_person": within_person(rows) if follows_people else None,
                **_calibration_curves(rows, scale),
            }
        )
        for (method, rows), p_value in zip(tables.items(), p_values, strict=True)
    }


def score_subgroups(
    rows: pd.DataFrame, covariates: pd.DataFrame, scale: Scale, level: float
) -> list[Subgroup]:
    """`covariates` has the same rows."""
    groups = [(str(name), as_groups(values)) for name, values in covariates.items()]
    bands = pd.Categorical(rows.score.map(scale.band), list(scale.bands))
    return [
        Subgroup.model_validate(
            {"by": by, "group": name, "subjects": group.subject.nunique()}
            | _figures(_resampled_metrics(group, scale, level), group)
        )
        for by, keys in (*groups, ("severity", bands))
        for name, group in rows.groupby(keys, observed=True)
    ]


def _resampled_metrics(rows: pd.DataFrame, scale: Scale, level: float) -> metrics.Metrics:
    score, estimate, low, high, probability, positive = (
        rows[["score", "estimate", "low", "high", "probability", "positive"]].to_numpy(float).T
    )
    has_probability = not np.isnan(probability).any()
    ranking = probability if has_probability else estimate

    def statistics(weights: np.ndarray) -> metrics.Metrics:
        values = metrics.regression_metrics(score, estimate, weights)
        if not np.isnan(low).any():
            values |= metrics.interval_metrics(score, low, high, level, weights)
        if scale.cutoff is not None:
            labels = score >= scale.cutoff
            if not np.isnan(positive).any():
                values |= metrics.decision_metrics(labels, positive == 1, weights)
            values |= metrics.ranking_metrics(labels, ranking, weights)
            if has_probability or scale.is_label:
                values |= metrics.probability_metrics(labels, ranking, weights)
        return values

    return resampled(statistics, rows.subject.to_numpy(str))


def _figures(draws: metrics.Metrics, rows: pd.DataFrame) -> dict[str, Estimate | None]:
    figures = with_intervals(draws)
    for name in draws.keys() & _SHARES:
        figures[name] = share_with_interval(draws[name], rows.subject.nunique())
    return figures


def _gains(reference: metrics.Metrics, method: metrics.Metrics) -> dict[str, Estimate | None]:
    shared = Gains.model_fields.keys() & reference.keys() & method.keys()
    return with_intervals({name: reference[name] - method[name] for name in shared})


def _calibration_curves(rows: pd.DataFrame, scale: Scale) -> dict[str, list[tuple[float, float]]]:
    curves = {}
    if rows.low.notna().all():
        curves["coverage_by_level"] = [(n, rows[f"held_{n}"].mean()) for n in NOMINAL_LEVELS]
    if scale.cutoff is not None and rows.probability.notna().all():
        labels = (rows.score >= scale.cutoff).to_numpy()
        curves["reliability"] = metrics.reliability(labels, rows.probability.to_numpy())
    return curves
