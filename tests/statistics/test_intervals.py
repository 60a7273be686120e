import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from evimood.settings.scales import SCALES
from evimood.statistics import intervals
from evimood.statistics.calibration import Calibration, fit_logistic
from evimood.statistics.intervals import QUANTILE_LEVELS, CalibrationSet, conformal_quantile
from evimood.statistics.model_selection import averaged_candidate, best_candidate

SIMULATION = runpy.run_path(
    str(Path(__file__).parents[2] / "benchmarks" / "severity_simulation.py")
)


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def test_uncertainty_and_interval_match_draws_from_the_nig(generator):
    gamma, alpha, beta = 0.7, 4.0, 5.0
    variance = stats.invgamma.rvs(alpha, scale=beta, size=400_000, random_state=generator)
    mean = generator.normal(0, np.sqrt(variance / gamma))
    scores = generator.normal(mean, np.sqrt(variance))
    expected = (variance.mean(), mean.var())
    assert intervals.evidential_uncertainty(gamma, alpha, beta) == pytest.approx(expected, rel=0.02)
    radius = intervals.student_radius(intervals.student_scale(gamma, alpha, beta), 2 * alpha, 0.9)
    assert (np.abs(scores) <= radius).mean() == pytest.approx(0.9, abs=0.003)


def test_the_conformal_quantile_is_the_textbook_rank():
    assert conformal_quantile(np.arange(1.0, 36), np.ones(35), 0.9) == 33
    assert conformal_quantile(np.ones(16), np.full(16, 0.5), 0.9) == np.inf
    assert [intervals.subjects_needed(level) for level in (0.8, 0.9, 0.95)] == [4, 9, 19]


@pytest.mark.parametrize("people", [9, 35])
def test_it_covers_a_new_person_although_the_easy_ones_visit_more_often(generator, people):
    held = []
    for _ in range(3000):
        errors = generator.exponential(size=people + 1)
        subjects = np.repeat(np.arange(people), np.where(errors[:-1] < 1, 5, 1))
        known = errors[subjects] + generator.normal(0, 0.01, len(subjects))
        held.append(
            errors[-1] <= conformal_quantile(known, intervals.subject_weights(subjects), 0.9)
        )
    assert np.mean(held) == pytest.approx(np.ceil((people + 1) * 0.9) / (people + 1), abs=0.018)


@pytest.mark.parametrize("people", [35, 120])
def test_the_conformal_rivals_keep_their_level_where_plain_quantiles_do_not(generator, people):
    coverages = []
    for _ in range(4000 // people):
        estimates = generator.uniform(10, 45, people + 20)
        scores = (estimates + generator.normal(0, 7, len(estimates))).round().clip(0, 63)
        quantiles = estimates[:, None] + 3 * stats.norm.ppf(QUANTILE_LEVELS)  # overconfident
        points, spreads = (
            CalibrationSet(outputs[20:], scores[20:], np.arange(people))
            for outputs in (estimates, quantiles)
        )
        bounds = [
            intervals.quantile_interval(quantiles[:20], 0.9),
            intervals.cqr_interval(quantiles[:20], spreads, 0.9),
            intervals.chr_interval(quantiles[:20], spreads, 0.9, 0, 63),
            intervals.cdp_interval(estimates[:20], points, 0.9),
            intervals.cdp_acc_interval(estimates[:20], points, 0.9),
        ]
        coverages.append(
            [((low <= scores[:20]) & (scores[:20] <= high)).mean() for low, high in bounds]
        )
    plain, *conformal = np.mean(coverages, axis=0)
    assert plain < 0.6
    assert 0.875 < min(conformal) <= max(conformal) < 0.96


@pytest.mark.parametrize("scenario", SIMULATION["SCENARIOS"])
def test_evimoods_interval_keeps_its_promise(generator, scenario):
    ours, cdp = SIMULATION["mean_figures"](scenario, 100, 120, generator)
    assert 0.89 <= ours["coverage"] < 0.93
    assert max(ours["above"], ours["below"]) <= 0.07
    assert ours["width"] < cdp["width"] * (1 if scenario == "unequal noise" else 1.1)
    if scenario == "skewed":
        assert ours["above"] < cdp["above"] and ours["top 5%"] > cdp["top 5%"] + 0.15


@pytest.mark.parametrize("people", [19, 25, 35, 60, 200])
def test_each_tail_misses_its_share_of_skewed_errors(generator, people):
    errors = generator.exponential(size=(2000, people))
    low, high = np.array([intervals.equal_tails(row, np.ones(people), 0.9) for row in errors]).T
    below, above = stats.expon.cdf(low).mean(), stats.expon.sf(high).mean()
    assert above <= 0.053 and below <= 0.07 and 0.07 < above + below <= 0.103


def test_intervals_widen_with_the_estimate_only_where_the_errors_do(generator):
    estimates, scale = generator.uniform(15, 35, 8000), SCALES["bdi2"]
    for growth in 0, 0.05:
        scores = estimates + generator.normal(0, 3 * np.exp(growth * (estimates - 25)))
        calibration = Calibration.of(estimates, scores, np.arange(8000), scale)
        low, high = calibration.forecast(np.array([17.0, 33]), scale).interval(scale, 0.9)
        assert np.divide(*(high - low)[::-1]) == pytest.approx(np.exp(16 * growth), rel=0.1)


def test_shrunken_estimates_get_calls_and_bands_that_hold_for_new_people(generator):
    scale, severity = SCALES["phq9"], generator.normal(size=6000)
    scores = (np.maximum(2 + severity, 0) ** 2).round().clip(0, 27)
    estimates = 4.5 + 1.7 * (severity + generator.normal(0, 0.8, 6000))
    known = Calibration.of(estimates[:3000], scores[:3000], np.arange(3000), scale)
    forecast, scores = known.forecast(estimates[3000:], scale), scores[3000:]
    calls = forecast.columns(scale, 0.9, 9.5)["positive"] == 1
    assert (forecast.estimate >= 10).mean() < (scores >= 10).mean() / 10
    assert min(calls[scores >= 10].mean(), 1 - calls[scores < 10].mean()) > 0.75
    bands = forecast.band_probabilities(scale, 9.5)
    np.testing.assert_allclose(sum(bands.values()), 1)
    for band, probabilities in bands.items():
        observed = np.mean([scale.band(score) == band for score in scores])
        assert probabilities.min() >= 0
        assert probabilities.mean() == pytest.approx(observed, abs=0.04)


def test_choosing_among_many_useless_candidates_flatters_no_error(generator):
    subjects, plain, honest = np.arange(20) // 2, [], []
    for _ in range(500):
        losses = generator.exponential(size=(10, 30))[subjects]
        best, by_others = best_candidate(losses, subjects)
        plain.append(losses[:, best].mean())
        honest.append(losses[np.arange(20), by_others].mean())
    assert np.mean(plain) < 0.6
    assert np.mean(honest) == pytest.approx(1, abs=0.07)


def test_a_rows_averaged_candidate_is_that_of_the_other_subjects(generator):
    losses, candidates, subjects = generator.random((8, 5)), np.arange(5.0), np.arange(8) // 2
    without_first = averaged_candidate(candidates, losses[2:], subjects[2:])[0]
    np.testing.assert_allclose(
        averaged_candidate(candidates, losses, subjects)[1][:2], without_first
    )


def test_the_probability_of_passing_a_score_follows_the_errors(generator):
    scores = 30 + generator.normal(0, 5, 5000)
    calibration = Calibration.of(np.full(5000, 30.0), scores, np.arange(5000), SCALES["bdi2"])
    estimates = np.array([10.0, 14, 19])
    probabilities = calibration.forecast(estimates, SCALES["bdi2"]).probability_above(14)
    np.testing.assert_allclose(probabilities, stats.norm.sf(14, estimates, 5), atol=0.02)


def test_platts_scaling_finds_the_true_link_and_never_reverses(generator):
    values = generator.normal(3, 2, 20_000)
    labels = generator.random(20_000) < stats.logistic.cdf(0.8 * values - 2)
    np.testing.assert_allclose(fit_logistic(values, labels, np.ones(20_000)), [0.8, -2], atol=0.07)
    slope, intercept = fit_logistic(-values, labels, np.ones(20_000))
    assert (slope, stats.logistic.cdf(intercept)) == pytest.approx((0, labels.mean()), abs=1e-3)
