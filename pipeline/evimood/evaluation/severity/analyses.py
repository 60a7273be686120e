"""The data behind the paper's Figures 5 to 8 and 10, and the training curves."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from evimood.estimators.model_files import Tensors
from evimood.evaluation.severity.results import (
    Curve,
    Density,
    ErrorByUncertainty,
    MeanOutputs,
    MissingRate,
)
from evimood.statistics.bootstrap import mean_with_interval
from evimood.statistics.metrics import sparsification

_DENSITY_RANKS = (0.1, 0.4, 0.7, 1.0)  # of epistemic uncertainty


def densities(rows: pd.DataFrame) -> list[Density]:
    ranked = rows.sort_values("epistemic")
    cases = ranked.iloc[[round(rank * (len(ranked) - 1)) for rank in _DENSITY_RANKS]]
    return list(map(Density.model_validate, cases.to_dict("records")))


def error_by_uncertainty(rows: pd.DataFrame) -> ErrorByUncertainty:
    errors, subjects = (rows.estimate - rows.score).abs().to_numpy(), rows.subject.to_numpy(str)
    variances = (rows.aleatoric + rows.epistemic).to_numpy()
    quartiles = np.array_split(np.argsort(variances, kind="stable"), min(4, len(rows)))
    curve, oracle = sparsification(errors, variances), sparsification(errors, errors)
    return ErrorByUncertainty(
        quartiles=[mean_with_interval(errors[visits], subjects[visits]) for visits in quartiles],
        sparsification=curve.tolist(),
        oracle=oracle.tolist(),
        ause=(curve - oracle).mean(),
        random_ause=(errors.mean() - oracle).mean(),
    )


def under_missing_input(rate: float, tables: Mapping[str, pd.DataFrame]) -> MissingRate:
    def means(rows: pd.DataFrame) -> MeanOutputs:
        columns = rows.assign(mae=(rows.estimate - rows.score).abs(), width=rows.high - rows.low)
        return MeanOutputs(**columns[list(MeanOutputs.model_fields)].mean().dropna())

    return MissingRate(rate=rate, methods={method: means(rows) for method, rows in tables.items()})


def training_curve(history: Tensors) -> Curve:
    update, training_loss, validation_loss, validation_mae = history["curve"].T.tolist()
    return Curve(
        update=update,
        training_loss=[None, *training_loss[1:]],  # the first checkpoint is untrained
        validation_loss=validation_loss,
        validation_mae=validation_mae,
        best=int(history["best"]),
    )
