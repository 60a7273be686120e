"""A saved sequential model's results on a corpus that it did not learn."""

import numpy as np
import pandas as pd

from evimood.errors import EvimoodError
from evimood.estimators.sequential.model import SequentialModel
from evimood.estimators.signal import SignalTest
from evimood.evaluation.abstention import by_reason
from evimood.evaluation.sequential.results import (
    CHANCE,
    UNDEFINED_LABEL,
    Comparison,
    ExternalResults,
    GroupResults,
)
from evimood.evaluation.sequential.summary import classification_draws
from evimood.extraction.published import Features
from evimood.inference.answers import sequential_answers
from evimood.inference.external import require_some_answer, with_outcome
from evimood.settings.scales import LABEL_SCALE
from evimood.statistics.bootstrap import with_intervals
from evimood.statistics.metrics import balancing_weights
from evimood.statistics.significance import paired_p_values, verdict_of


def sequential_test(
    model: SequentialModel, features: Features
) -> tuple[ExternalResults, pd.DataFrame]:
    visits = with_outcome(features, LABEL_SCALE)
    if name := model.learned_as(features):
        raise EvimoodError(
            f"The model has learned {features.name}, as '{name}', so that cannot test it. "
            "Choose another corpus, or read its study's report."
        )
    rows = visits.table.join(sequential_answers(model, visits)).astype({"label": int})
    require_some_answer(rows.declined, features)
    answered = rows[rows.declined.isna()]
    groups = {
        "everyone": answered,
        **{f"{gender} subjects": group for gender, group in answered.groupby("gender")},
        "everyone, by chance": answered.assign(probability=0.5, uncertainty=np.nan),
    }
    signal_p, comparison = against_chance(model.description.method, answered)
    results = ExternalResults(
        offered_visits=len(visits),
        declined=by_reason(rows.declined),
        groups={
            title: GroupResults(visits=len(group), **with_intervals(classification_draws(group)))
            for title, group in groups.items()
        },
        label=features.label_meaning or UNDEFINED_LABEL,
        signal_p=signal_p,
        against_chance=comparison,
    )
    return results, rows[["subject", "visit", "label", "probability", "uncertainty", "declined"]]


def against_chance(method: str, answered: pd.DataFrame) -> tuple[float, Comparison | None]:
    """The test of signal, and the page's one verdict, which therefore needs no correction."""
    subjects, labels = answered.subject.to_numpy(str), answered.label.to_numpy()
    signal = SignalTest.of(subjects, labels, answered.probability.to_numpy(float))
    if len(set(labels)) < 2:
        return signal.p, None
    is_right = (answered.probability.to_numpy() > 0.5) == labels
    gains = balancing_weights(labels) * (is_right - 0.5)
    p = paired_p_values(gains[:, None], subjects).item()
    return signal.p, Comparison(
        method=method,
        reference=CHANCE,
        subjects=signal.subjects,
        gain=gains.sum(),
        p=p,
        corrected_p=p,
        verdict=verdict_of(gains.sum(), p, signal.subjects, signal.is_passed),
    )
