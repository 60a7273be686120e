"""Totals of a severity experiment, for the report and for `dvc metrics`.

A figure with an interval is a list: its value, then the ends of its 95% subject-bootstrap interval.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from evimood.evaluation.severity import analyses
from evimood.evaluation.severity.fits import MISSING_RATES
from evimood.evaluation.severity.held_out import NOMINAL_LEVELS, HeldOut
from evimood.evaluation.severity.protocol import SeverityExperiment
from evimood.settings.scales import Scale
from evimood.statistics import metrics
from evimood.statistics.bootstrap import (
    Estimate,
    resampled,
    share_with_interval,
    sign_flip_p_value,
    with_intervals,
)
from evimood.statistics.intervals import subjects_needed

_REFERENCES = ("median", "ridge", "gender", "evidep", "local-median")
_COMPARED = ("mae", "rmse", "brier", "interval_score")


def summarise_severity(experiment: SeverityExperiment) -> dict[str, Any]:
    settings, sources = experiment.settings, experiment.sources
    blends = [
        dict(zip(["networks", "median", *own.ridges], own.blend.weights, strict=True))
        for own in experiment.ensembles
    ]
    rates = MISSING_RATES if settings.missing_rates else ()
    return {
        "corpora": [source.features.name for source in sources],
        "format": sources[-1].features.about["format"],
        "shares_people": len(sources) == 1
        and sources[0].features.about["shares_people_across_splits"],
        "modalities": list(experiment.ensembles[0].familiarity),
        "fine_tuned": any(fit.tuning for fit in experiment.fits),
        "held_out_split": experiment.held_out_split,
        "settings": settings.model_dump(exclude={"corpora", "transfers"}),
        "subjects": sum(source.visits.subject.nunique() for source in sources),
        "calibration_subjects": min(
            own.calibrations["evimood"].subjects for own in experiment.ensembles
        ),
        "left_out": sources[-1].left_out,
        "blend": pd.DataFrame(blends).mean().to_dict(),
        "curves": analyses.curves(experiment.rounds[0].members),
        "missing_rates": [
            analyses.under_missing_input(rate, experiment.with_input_removed(rate).by_method)
            for rate in rates
        ],
        **summarise_held_out(experiment.held_out),
    }


def summarise_held_out(held_out: HeldOut) -> dict[str, Any]:
    tables, scale = held_out.by_method, held_out.scale
    main = tables["evimood"]
    tested = main.drop_duplicates(["subject", "visit"])
    draws = {m: _resampled_metrics(rows, scale, held_out.level) for m, rows in tables.items()}
    return {
        "scale": asdict(scale),
        "nominal_coverage": held_out.level,
        "subjects_needed": subjects_needed(held_out.level),
        "tested_subjects": int(tested.subject.nunique()),
        "tested_visits": len(tested),
        "tested_positive": scale.cutoff and int((tested.score >= scale.cutoff).sum()),
        "methods": {method: _method(method, tables, draws, scale) for method in tables},
        "subgroups": {
            method: _subgroups(tables[method], scale, held_out.level)
            for method in ("evimood", "evidep")
        },
        "evidence_shares": {
            name.removeprefix("share_"): main[name].mean()
            for name in main.filter(like="share_")
            if main[name].any()
        },
        **analyses.of_uncertainty(tables),
    }


def _resampled_metrics(rows: pd.DataFrame, scale: Scale, level: float) -> metrics.Metrics:
    score, estimate, low, high, chance = (
        rows[name].to_numpy() for name in ("score", "estimate", "low", "high", "probability")
    )

    def statistics(weights: np.ndarray) -> metrics.Metrics:
        found = metrics.regression_metrics(score, estimate, weights)
        if not np.isnan(low).any():
            found |= metrics.interval_metrics(score, low, high, level, weights)
        if scale.cutoff is not None:
            labels, has_chance = score >= scale.cutoff, not np.isnan(chance).any()
            found |= metrics.decision_metrics(labels, estimate >= scale.cutoff, weights)
            found |= metrics.ranking_metrics(labels, chance if has_chance else estimate, weights)
            if has_chance or scale.is_diagnosis:
                found |= metrics.probability_metrics(
                    labels, chance if has_chance else estimate, weights
                )
        return found

    return resampled(statistics, rows.subject.to_numpy(str))


def _figures(draws: metrics.Metrics, rows: pd.DataFrame) -> dict[str, Estimate | None]:
    found = with_intervals(draws)
    if "coverage" in draws:
        found["coverage"] = share_with_interval(draws["coverage"], rows.subject.nunique())
    return found


def _method(
    method: str, tables: dict[str, pd.DataFrame], draws: dict[str, metrics.Metrics], scale: Scale
) -> dict[str, Any]:
    """A gain is the reference's figure less this method's, so above 0 is better."""
    rows, own = tables[method], draws[method]
    power = 2 if scale.is_diagnosis else 1
    median, errors = ((t.estimate - t.score).abs() ** power for t in (tables["median"], rows))
    found: dict[str, Any] = _figures(own, rows)
    found["gain_over"] = {
        other: with_intervals(
            {n: draws[other][n] - own[n] for n in _COMPARED if n in own and n in draws[other]}
        )
        for other in _REFERENCES
        if other in draws and other != method
    }
    found["p_value"] = sign_flip_p_value((median - errors).to_numpy(), rows.subject.to_numpy(str))
    if f"held_{NOMINAL_LEVELS[0]}" in rows:
        found["coverage_by_level"] = [[n, rows[f"held_{n}"].mean()] for n in NOMINAL_LEVELS]
    if scale.cutoff is not None and rows.probability.notna().all():
        labels = (rows.score >= scale.cutoff).to_numpy()
        found["reliability"] = metrics.reliability(labels, rows.probability.to_numpy())
    return found


def _subgroups(rows: pd.DataFrame, scale: Scale, level: float) -> list[dict[str, Any]]:
    bands = pd.Categorical(rows.score.map(scale.band), list(scale.bands))
    groups: list[tuple[Any, ...]] = [("gender", *own) for own in rows.groupby("gender")]
    groups += [("severity", *own) for own in rows.groupby(bands, observed=True)]
    return [
        {"by": by, "group": name, "subjects": int(own.subject.nunique())}
        | {
            name: figure
            for name, figure in _figures(_resampled_metrics(own, scale, level), own).items()
            if name in {"mae", "bias", "coverage", "width"}
        }
        for by, name, own in groups
    ]
