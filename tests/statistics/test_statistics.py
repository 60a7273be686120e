import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from evimood.statistics.bootstrap import mean_interval
from evimood.statistics.intervals import conformal_radius, evidential_uncertainty, student_radius
from evimood.statistics.metrics import balanced_accuracy, forgetting, regression_metrics


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def test_metrics_match_their_references(generator):
    scores = generator.normal(10, 4, 80)
    estimates = 0.6 * scores + generator.normal(3, 2, 80)
    found = regression_metrics(scores, estimates, scores - np.arange(80) + 19.5, scores + 30)
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(scores, estimates))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(scores, estimates))
    if_unrelated = np.mean((scores[:, None] - estimates) ** 2)
    assert found["ccc"] == pytest.approx(1 - found["rmse"] ** 2 / if_unrelated)
    assert found["coverage"] == 0.75
    labels, chances = (scores > 12).astype(int), generator.random(80)
    expected = metrics.balanced_accuracy_score(labels, chances > 0.5)
    assert balanced_accuracy(labels, chances) == pytest.approx(expected)
    assert forgetting(np.array([[0.9, 0, 0], [0.8, 0.7, 0], [0.6, 0.8, 1]])) == pytest.approx(0.1)


def test_uncertainty_and_interval_match_draws_from_the_nig(generator):
    gamma, alpha, beta = 0.7, 4.0, 5.0
    variance = stats.invgamma.rvs(alpha, scale=beta, size=400_000, random_state=generator)
    mean = generator.normal(0, np.sqrt(variance / gamma))
    scores = generator.normal(mean, np.sqrt(variance))
    expected = (variance.mean(), mean.var())
    assert evidential_uncertainty(gamma, alpha, beta) == pytest.approx(expected, rel=0.02)
    is_held = np.abs(scores) <= student_radius(gamma, alpha, beta, 0.9)
    assert is_held.mean() == pytest.approx(0.9, abs=0.003)


@pytest.mark.parametrize("people", [9, 12, 35, 100])
def test_the_conformal_interval_covers_a_new_person_with_repeat_visits(generator, people):
    subjects, held = np.repeat(np.arange(people), 3), []
    for _ in range(3000):
        errors = generator.exponential(size=(people + 1, 1)) + generator.normal(
            0, 0.1, (people + 1, 3)
        )
        held.append(
            np.abs(errors[-1]).max() <= conformal_radius(errors[:-1].ravel(), subjects, 0.9)
        )
    assert np.mean(held) == pytest.approx(np.ceil((people + 1) * 0.9) / (people + 1), abs=0.018)


def test_too_few_subjects_give_no_bound():
    assert conformal_radius(np.ones(16), np.arange(16) // 2, 0.9) == np.inf


def test_the_bootstrap_holds_its_level_when_visits_are_alike(generator, monkeypatch):
    monkeypatch.setattr("evimood.statistics.bootstrap.RESAMPLES", 300)
    subjects = np.repeat(np.arange(50), 5)
    intervals = [mean_interval(generator.normal(size=50)[subjects], subjects) for _ in range(300)]
    assert np.mean([low < 0 < high for low, high in intervals]) == pytest.approx(0.94, abs=0.035)
