from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from evimood.statistics import metrics
from evimood.statistics.bootstrap import (
    mean_with_interval,
    resampled,
    share_with_interval,
    with_intervals,
)
from evimood.statistics.membership import membership_metrics


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def test_weighted_metrics_match_scikit_learn_on_the_repeated_rows(generator):
    scores, times = generator.normal(10, 4, 80), generator.integers(0, 3, 80)
    estimates = 0.6 * scores + generator.normal(3, 2, 80)
    labels, probabilities = scores > 12, stats.norm.cdf(estimates, 10, 3).round(1)  # with ties
    weights = times[None].astype(float)
    measured = {
        **metrics.regression_metrics(scores, estimates, weights),
        **metrics.decision_metrics(labels, probabilities > 0.5, weights),
        **metrics.ranking_metrics(labels, probabilities, weights),
        **metrics.probability_metrics(labels, probabilities, weights),
        **metrics.correlation(scores, estimates, weights),
    }
    y, guess, truth, p = (
        np.repeat(values, times) for values in (scores, estimates, labels, probabilities)
    )
    tenths = np.minimum(p * 10, 9).astype(int)
    expected = {
        "mae": reference.mean_absolute_error(y, guess),
        "rmse": reference.root_mean_squared_error(y, guess),
        "ccc": 1 - np.mean((y - guess) ** 2) / np.mean((y[:, None] - guess) ** 2),
        "r2": reference.r2_score(y, guess),
        "bias": np.mean(guess - y),
        "accuracy": reference.accuracy_score(truth, p > 0.5),
        "ppv": reference.precision_score(truth, p > 0.5),
        "sensitivity": reference.recall_score(truth, p > 0.5),
        "specificity": reference.recall_score(truth, p > 0.5, pos_label=0),
        "f1": reference.f1_score(truth, p > 0.5),
        "macro_f1": reference.f1_score(truth, p > 0.5, average="macro"),
        "balanced_accuracy": reference.balanced_accuracy_score(truth, p > 0.5),
        "auroc": reference.roc_auc_score(truth, p),
        "aupr": reference.average_precision_score(truth, p),
        "brier": reference.brier_score_loss(truth, p),
        "calibration_error": sum(abs((p - truth)[tenths == n].sum()) for n in range(10)) / len(p),
        "correlation": stats.pearsonr(y, guess).statistic,
    }
    assert {name: measured[name].item() for name in expected} == pytest.approx(expected)


def test_the_measures_that_are_checked_by_hand():
    measured = metrics.interval_metrics(
        np.array([1.0, 7]), np.zeros(2), np.full(2, 4), 0.9, np.ones((1, 2))
    )
    assert measured == pytest.approx(
        {"coverage": 0.5, "missed_above": 0.5, "missed_below": 0, "width": 4, "interval_score": 34}
    )
    errors, uncertainty = np.array([1.0, 5, 3, 7]), np.array([0.1, 0.2, 0.9, 0.9])
    assert metrics.sparsification(errors, uncertainty, 4) == pytest.approx([4, 11 / 3, 3, 1])


def test_the_bootstrap_holds_its_level_when_visits_are_alike(generator, monkeypatch):
    monkeypatch.setattr("evimood.statistics.bootstrap.RESAMPLES", 300)
    subjects = np.repeat(np.arange(50), 5)
    means = [mean_with_interval(generator.normal(size=50)[subjects], subjects) for _ in range(300)]
    assert np.mean([low < 0 < high for _, low, high in means]) == pytest.approx(0.94, abs=0.035)


@pytest.mark.parametrize("held", [0, 12])
def test_a_unanimous_share_has_the_exact_binomial_interval(held):
    exact = stats.binomtest(held, 12).proportion_ci(method="exact")
    assert share_with_interval(np.full(9, held / 12), 12) == pytest.approx([held / 12, *exact])


@pytest.mark.parametrize("bias", [0, 0.15])
def test_a_calibration_errors_interval_holds_the_figure_and_the_truth(generator, bias, monkeypatch):
    monkeypatch.setattr("evimood.statistics.bootstrap.RESAMPLES", 200)
    held = []
    for _ in range(200):
        probabilities = generator.uniform(0.2, 1, 80)
        labels = generator.random(80) < probabilities - bias
        draws = resampled(
            partial(metrics.probability_metrics, labels, probabilities), np.arange(80)
        )
        value, low, high = with_intervals(draws)["calibration_error"]
        assert low <= value <= high
        held.append(low <= bias <= high)
    assert np.mean(held) >= 0.9


def test_the_threshold_is_where_the_roc_curve_crosses_the_other_diagonal(generator):
    labels = generator.random(500) < 0.2
    probabilities = stats.logistic.cdf(generator.normal(size=500) + 1.5 * labels - 2)
    calls = probabilities > metrics.balancing_threshold(labels, probabilities, np.ones(500))
    false, true, _ = reference.roc_curve(labels, probabilities, drop_intermediate=False)
    reached = min(calls[labels].mean(), 1 - calls[~labels].mean())
    assert reached == pytest.approx(np.minimum(true, 1 - false).max())
    assert np.isnan(metrics.balancing_threshold(labels[labels], probabilities[labels], np.ones(1)))


@pytest.mark.parametrize("shift", [0, 1])
def test_membership_figures_match_two_shifted_normals(generator, shift):
    is_member = np.arange(8000) % 4 == 0
    groups = [
        (n * (generator.normal(size=8000) + shift * is_member + n), is_member) for n in (1, 5)
    ]
    expected = {
        "auroc": stats.norm.cdf(shift / 2**0.5),
        "true_positive_rate": stats.norm.sf(2.326 - shift),
    }
    assert membership_metrics(groups) == pytest.approx(expected, abs=0.015)
