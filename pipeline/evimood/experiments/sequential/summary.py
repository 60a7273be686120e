"""Totals of a sequential experiment, for the report and for `dvc metrics`."""

from typing import Any

import numpy as np
import pandas as pd

from evimood.experiments.sequential.protocol import SequentialExperiment
from evimood.statistics.bootstrap import central_95, resampled_means
from evimood.statistics.metrics import balanced_accuracy, forgetting


def summarise_sequence(
    experiment: SequentialExperiment, predictions: pd.DataFrame
) -> dict[str, Any]:
    names = [domain.name for domain in experiment.domains]
    one_test = predictions[predictions.seed == predictions.seed.iloc[0]]
    tested = one_test.drop_duplicates(["domain", "subject", "visit"]).groupby("domain").label
    return {
        "domains": [
            {
                "name": domain.name,
                "held_out_split": domain.held_out,
                "tested_visits": int(tested.size()[domain.name]),
                "tested_positive": int(tested.sum()[domain.name]),
                "left_out": domain.left_out,
                "shares_people": domain.features.about["shares_people_across_splits"],
            }
            for domain in experiment.domains
        ],
        "seeds": len(experiment.settings.seeds),
        "test_share": experiment.settings.test_share,
        "methods": {
            str(method): _method_metrics(rows, names)
            for method, rows in predictions.groupby("method", sort=False)
        },
    }


def _method_metrics(rows: pd.DataFrame, domains: list[str]) -> dict[str, Any]:
    matrix = np.zeros((len(domains), len(domains)))
    for (_, stage, domain), own in rows.groupby(["seed", "stage", "domain"]):
        score = balanced_accuracy(own.label.to_numpy(), own.probability.to_numpy())
        matrix[stage - 1, domains.index(domain)] += score
    matrix /= rows.seed.nunique()
    # Balanced accuracy is a mean over classes, so subjects are resampled within each.
    classes = rows[rows.stage == len(domains)].groupby(["domain", "label"])
    resampled = [
        resampled_means(
            (own.probability > 0.5).eq(own.label).to_numpy(), own.subject.to_numpy(str), seed
        )
        for seed, (_, own) in enumerate(classes)
    ]
    return {
        "balanced_accuracy": float(matrix[-1].mean()),
        "balanced_accuracy_interval": central_95(np.mean(resampled, axis=0)),
        "forgetting": forgetting(matrix),
        "matrix": matrix.tolist(),
    }
