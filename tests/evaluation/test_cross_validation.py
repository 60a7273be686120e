from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import evimood
from evimood.estimators.conventions import takes_visits
from support.features import people, planted_visits

if TYPE_CHECKING:
    from evimood import VisitDataset


class Smile:
    """Takes visits, and notes what it was shown."""

    fitted_on, asked = [], []

    def fit(self, visits):
        Smile.fitted_on.append(set(visits.groups))
        self.line = np.polyfit(visits.summaries()["face.AU12_r.mean"], visits.y, 1)

    def predict(self, visits):
        Smile.asked.append((Smile.fitted_on[-1], visits.table))
        return np.polyval(self.line, visits.summaries()["face.AU12_r.mean"])


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    return planted_visits(tmp_path_factory.mktemp("planted") / "clinic", people(30, visits=2))


def test_a_matrix_estimator_matches_a_loop_written_by_hand(visits):
    predictions = evimood.cross_validate({"svr": SVR(C=5)}, visits).predictions.query(
        "method == 'svr'"
    )
    rows = visits.summaries().dropna(axis=1)
    for _, held_out in predictions.groupby("fold"):
        is_held = np.isin(visits.groups, held_out.subject)
        model = make_pipeline(StandardScaler(), SVR(C=5)).fit(rows[~is_held], visits.y[~is_held])
        np.testing.assert_allclose(held_out.estimate, model.predict(rows[is_held]), atol=1e-6)
    assert len(predictions) == 60


def test_a_class_that_takes_visits_never_sees_a_held_out_subject_or_outcome(visits):
    result = evimood.cross_validate({"smile": Smile()}, visits)
    assert len(Smile.asked) == 5 * (4 + 1)
    for trained_on, table in Smile.asked:
        assert trained_on.isdisjoint(table.subject)
        assert table[["score", "label"]].isna().all(axis=None)
    assert result.methods["smile"].gain_over["median"].mae.low > 0


def test_the_conformal_interval_holds_its_level_over_new_cohorts(tmp_path):
    pool = planted_visits(tmp_path / "pool", people(600), kinds=["text"])
    order, held = np.random.default_rng(0).permutation(600), []
    for n in range(4):
        cohort = pool[order[150 * n : 150 * (n + 1)]]
        rows = evimood.cross_validate({"m": Ridge()}, cohort, folds=3, coverage=0.8)
        rows = rows.predictions.query("method == 'm'")
        held += rows.score.between(rows.low, rows.high).tolist()
    assert 0.77 < np.mean(held) < 0.88  # two standard errors below, and a little cautious


def test_a_random_estimator_repeats_and_may_share_a_baselines_name(visits):
    estimators = {"ridge": ExtraTreesRegressor(3)}
    first, second = (evimood.cross_validate(estimators, visits, folds=2) for _ in range(2))
    pd.testing.assert_frame_equal(first.predictions, second.predictions)
    assert first.scores.index.tolist()[:4] == ["ridge", "ridge (baseline)", "median", "gender"]


def test_a_classifier_is_for_labels(visits):
    estimators = {"logistic": LogisticRegression()}
    with pytest.raises(evimood.EvimoodError, match="is a classifier, but clinic has scores"):
        evimood.cross_validate(estimators, visits)
    result = evimood.cross_validate(estimators, visits.as_label(), folds=2)
    assert result.methods["logistic"].auroc.value > 0.8


def test_estimates_that_are_not_numbers_stop_with_the_cause(visits):
    class Missing(Smile):
        def predict(self, visits):
            return visits.summaries()["face.AU04_r.mean"]

    with pytest.raises(evimood.EvimoodError, match="predict gave NaN"):
        evimood.cross_validate({"missing": Missing()}, visits)


def test_a_class_that_wants_visits_but_calls_them_x_is_told_so(visits):
    class Median(BaseEstimator):
        def fit(self, X, y=None):
            self.median_ = np.median(X.y)

    with pytest.raises(evimood.EvimoodError, match="call it `visits`"):
        evimood.cross_validate({"m": Median()}, visits)
    with pytest.raises(TypeError, match="not its class"):
        evimood.cross_validate({"m": SVR}, visits)


class TypedVisits:
    def fit(self, X: VisitDataset): ...


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (DummyRegressor(), False),
        (make_pipeline(StandardScaler(), SVR()), False),
        (GridSearchCV(SVR(), {}), False),
        (GridSearchCV(evimood.EviDepRegressor(), {}), True),
        (Smile(), True),
        (TypedVisits(), True),
    ],
)
def test_the_name_of_fits_first_argument_says_what_it_takes(estimator, expected):
    assert takes_visits(estimator) == expected
