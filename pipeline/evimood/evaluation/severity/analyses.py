"""The data behind the paper's Figures 5 to 8 and 10, and the training curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evimood.evaluation.severity.fits import Fit
from evimood.statistics.bootstrap import mean_with_interval
from evimood.statistics.metrics import sparsification

Tables = Mapping[str, pd.DataFrame]
_CURVE = ("update", "training_loss", "validation_loss", "validation_mae")
_CASES = (0.1, 0.4, 0.7, 1.0)  # ranks of epistemic uncertainty
_CASE_COLUMNS = ["score", "estimate", "low", "high", "scale", "degrees", "aleatoric", "epistemic"]


def of_uncertainty(tables: Tables) -> dict[str, Any]:
    ranked = tables["evidep"].sort_values("epistemic")
    cases = ranked.iloc[[round(share * (len(ranked) - 1)) for share in _CASES]]
    compared = [method for method in ("evidep", "evidep/entangled") if method in tables]
    return {
        "error_by_uncertainty": {
            m: _error_by_uncertainty(tables[m]) for m in ("evimood", "evidep")
        },
        "densities": cases[_CASE_COLUMNS].to_dict("records"),
        "epistemic_percentiles": {
            method: np.percentile(tables[method].epistemic, range(101)).tolist()
            for method in compared
        },
    }


def _error_by_uncertainty(rows: pd.DataFrame) -> dict[str, Any]:
    """By the sum of the two variances. AUSE is in points of the scale."""
    errors, total = (rows.estimate - rows.score).abs().to_numpy(), rows.aleatoric + rows.epistemic
    quartiles = np.array_split(np.argsort(total.to_numpy(), kind="stable"), min(4, len(rows)))
    subjects = rows.subject.to_numpy(str)
    curve, oracle = sparsification(errors, total.to_numpy()), sparsification(errors, errors)
    return {
        "quartiles": [mean_with_interval(errors[own], subjects[own]) for own in quartiles],
        "sparsification": curve.tolist(),
        "oracle": oracle.tolist(),
        "ause": float((curve - oracle).mean()),
        "random_ause": float((errors.mean() - oracle).mean()),
    }


def under_missing_input(rate: float, tables: Tables) -> dict[str, Any]:
    def means(rows: pd.DataFrame) -> dict[str, float]:
        columns = rows.assign(mae=(rows.estimate - rows.score).abs(), width=rows.high - rows.low)
        return columns[["mae", "width", "aleatoric", "epistemic"]].mean().dropna().to_dict()

    return {"rate": rate, "methods": {method: means(rows) for method, rows in tables.items()}}


def curves(fits: Sequence[Fit]) -> list[dict[str, Any]]:
    """For each network of the saved model."""
    found = []
    for history in (fit.read("history") for fit in fits):
        columns = np.where(np.isnan(history["curve"]), None, history["curve"]).T.tolist()  # type: ignore[call-overload]
        found.append({**dict(zip(_CURVE, columns, strict=True)), "best": int(history["best"])})
    return found
