"""The sequential method's privacy and calibration, on simulated sites."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge

from evimood.estimators.sequential import contribution
from evimood.estimators.sequential.sites import Sites
from evimood.settings.sequential import ProtectionSettings
from evimood.statistics.membership import membership_metrics
from evimood.statistics.metrics import balanced_accuracy, probability_metrics
from support.samples import labelled_rows

WIDTH = 200
SDS = 1 / np.sqrt(np.arange(1, WIDTH + 1))  # a few directions hold most, as in embeddings


def site(count, generator):
    labels = np.arange(count) % 2
    rows = generator.normal(size=(count, WIDTH))
    rows[:, 1] += 2 * labels - 1
    return labelled_rows(rows * SDS + 1, labels)


def learned(sample, protection):
    return Sites([slice(0, WIDTH)], protection, trials=4).with_site(sample)


@pytest.mark.parametrize("count", [20, 80])
def test_no_test_finds_the_members_of_a_protected_site(count):
    generator, audits = np.random.default_rng(0), {}
    for protection in ProtectionSettings(), None:
        groups = {"loss": [], "leverage": [], "informed": []}
        for _ in range(2400 // count):
            everyone = site(2 * count, generator)
            is_member = np.arange(2 * count) < count
            model = learned(everyone[is_member], protection)
            log_odds, leverage = model.membership_scores(everyone, None)
            # This attacker knows the population, and looks at the weights and the centre together.
            signs, (released,) = 2 * everyone.labels - 1, model.contributions
            rows = everyone.rows - 1
            rows[:, 1] = 0
            each = [signs * (rows @ released.weights), rows @ (released.centre - 1)]
            informed = 0.87 * each[0] / each[0].std() + 0.5 * each[1] / each[1].std()
            for name, scores in zip(groups, (signs * log_odds, leverage, informed), strict=True):
                groups[name].append((scores, is_member))
        audits[protection is None] = [membership_metrics(test) for test in groups.values()]
    assert max(audit["auroc"] for audit in audits[False]) < 0.615  # 0.6, and two standard errors
    assert max(audit["true_positive_rate"] for audit in audits[False]) < 0.05
    assert max(audit["auroc"] for audit in audits[True]) > 0.65


def test_a_large_site_is_accurate_and_calibrated_despite_its_noise():
    generator = np.random.default_rng(0)
    model, new = learned(site(600, generator), ProtectionSettings()), site(4000, generator)
    probabilities = expit(model.predict(new)[0])
    assert balanced_accuracy(new.labels, probabilities) > 0.79  # the best possible is 0.84
    assert (
        probability_metrics(new.labels, probabilities, np.ones((1, 4000)))["calibration_error"]
        < 0.04
    )


def test_the_ridge_and_a_subjects_influence_match_refitting():
    sample = site(40, np.random.default_rng(0))
    ridges = contribution._Ridges(sample)

    def refitted(kept):
        model = Ridge(0.1 * ridges._variance, fit_intercept=False)
        return model.fit(ridges._rows[kept], ridges.signs[kept], ridges.balance[kept]).coef_

    whole = refitted(np.arange(40))
    np.testing.assert_allclose(ridges.weights(0.1), whole, atol=1e-8)
    moves = np.array([np.sum((refitted(np.arange(40) != n) - whole) ** 2) for n in range(40)])
    assert ridges.influence(0.1) == pytest.approx(
        max(moves[0::2].mean(), moves[1::2].mean()) ** 0.5
    )
