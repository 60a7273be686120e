"""Totals of a severity experiment, for the report and for `dvc metrics`."""

from typing import Any

import pandas as pd

from evimood.experiments.severity.protocol import SeverityExperiment
from evimood.statistics.bootstrap import mean_interval
from evimood.statistics.metrics import regression_metrics

_VISIT = ["seed", "repeat", "subject", "visit"]


def summarise_severity(experiment: SeverityExperiment, predictions: pd.DataFrame) -> dict[str, Any]:
    settings = experiment.settings
    tested = predictions.drop_duplicates(["subject", "visit"])
    return {
        "modalities": list(experiment.cohort.widths),
        "fine_tuned": bool(experiment.tunings),
        "held_out_split": experiment.held_out,
        "folds": settings.folds,
        "repeats": settings.repeats,
        "seeds": len(settings.seeds),
        "nominal_coverage": settings.coverage,
        "subjects": int(experiment.visits.subject.nunique()),
        "tested_subjects": int(tested.subject.nunique()),
        "tested_visits": len(tested),
        "left_out": experiment.left_out,
        "methods": method_metrics(predictions),
    }


def method_metrics(predictions: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Over all held-out rows, with 95% subject-bootstrap intervals."""
    errors = predictions.assign(error=(predictions.estimate - predictions.score).abs())
    median = errors[errors.method == "median"].set_index(_VISIT).error.rename("median_error")
    metrics = {}
    for method, rows in errors.join(median, on=_VISIT).groupby("method", sort=False):
        subjects, gain = rows.subject.to_numpy(str), (rows.median_error - rows.error).to_numpy()
        columns = (rows[name].to_numpy() for name in ("score", "estimate", "low", "high"))
        metrics[str(method)] = {
            **regression_metrics(*columns),
            "mae_interval": mean_interval(rows.error.to_numpy(), subjects),
            "gain_over_median": float(gain.mean()),
            "gain_interval": mean_interval(gain, subjects),
        }
    return metrics
