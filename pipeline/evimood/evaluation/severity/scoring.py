"""From held-out predictions to each method's figures, with paired comparisons and subgroups."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from evimood.evaluation.severity.held_out import NOMINAL_LEVELS
from evimood.evaluation.severity.results import Gains, MethodResults, Subgroup
from evimood.settings.scales import Scale
from evimood.settings.severity import BASELINES
from evimood.statistics import metrics
from evimood.statistics.bootstrap import (
    Estimate,
    resampled,
    share_with_interval,
    sign_flip_p_value,
    with_intervals,
)

REFERENCES = (*BASELINES, "evidep", "evimood")


def score_methods(
    tables: Mapping[str, pd.DataFrame],
    scale: Scale,
    level: float,
    references: tuple[str, ...] = REFERENCES,
) -> dict[str, MethodResults]:
    """`tables` are `HeldOut.by_method`. Each method is compared with each of the `references`."""
    draws = {method: _resampled_metrics(rows, scale, level) for method, rows in tables.items()}
    power = 2 if scale.is_diagnosis else 1
    losses = {
        m: (rows.estimate - rows.score).abs().to_numpy() ** power for m, rows in tables.items()
    }
    return {
        method: MethodResults.model_validate(
            {
                **_figures(draws[method], rows),
                "gain_over": {
                    other: _gains(draws[other], draws[method])
                    for other in references
                    if other in draws and other != method
                },
                "p_value": sign_flip_p_value(
                    losses["median"] - losses[method], rows.subject.to_numpy(str)
                ),
                **_calibration_curves(rows, scale),
            }
        )
        for method, rows in tables.items()
    }


def score_subgroups(rows: pd.DataFrame, scale: Scale, level: float) -> list[Subgroup]:
    bands = pd.Categorical(rows.score.map(scale.band), list(scale.bands))
    return [
        Subgroup.model_validate(
            {"by": by, "group": name, "subjects": group.subject.nunique()}
            | _figures(_resampled_metrics(group, scale, level), group)
        )
        for by, keys in (("gender", rows.gender), ("severity", bands))
        for name, group in rows.groupby(keys, observed=True)
    ]


def _resampled_metrics(rows: pd.DataFrame, scale: Scale, level: float) -> metrics.Metrics:
    score, estimate, low, high, probability = (
        rows[name].to_numpy() for name in ("score", "estimate", "low", "high", "probability")
    )
    has_probability = not np.isnan(probability).any()
    ranking = probability if has_probability else estimate

    def statistics(weights: np.ndarray) -> metrics.Metrics:
        values = metrics.regression_metrics(score, estimate, weights)
        if not np.isnan(low).any():
            values |= metrics.interval_metrics(score, low, high, level, weights)
        if scale.cutoff is not None:
            labels = score >= scale.cutoff
            values |= metrics.decision_metrics(labels, estimate >= scale.cutoff, weights)
            values |= metrics.ranking_metrics(labels, ranking, weights)
            if has_probability or scale.is_diagnosis:
                values |= metrics.probability_metrics(labels, ranking, weights)
        return values

    return resampled(statistics, rows.subject.to_numpy(str))


def _figures(draws: metrics.Metrics, rows: pd.DataFrame) -> dict[str, Estimate | None]:
    figures = with_intervals(draws)
    if "coverage" in draws:
        figures["coverage"] = share_with_interval(draws["coverage"], rows.subject.nunique())
    return figures


def _gains(reference: metrics.Metrics, method: metrics.Metrics) -> Gains:
    shared = Gains.model_fields.keys() & reference.keys() & method.keys()
    return Gains.model_validate(with_intervals({n: reference[n] - method[n] for n in shared}))


def _calibration_curves(rows: pd.DataFrame, scale: Scale) -> dict[str, list[tuple[float, float]]]:
    curves = {}
    if rows.low.notna().all():
        curves["coverage_by_level"] = [(n, rows[f"held_{n}"].mean()) for n in NOMINAL_LEVELS]
    if scale.cutoff is not None and rows.probability.notna().all():
        labels = (rows.score >= scale.cutoff).to_numpy()
        curves["reliability"] = metrics.reliability(labels, rows.probability.to_numpy())
    return curves
