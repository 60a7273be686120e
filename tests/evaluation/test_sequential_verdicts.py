import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu

from evimood.evaluation.sequential.results import CHANCE
from evimood.evaluation.sequential.signal import signal_within_domains

SIMULATION = runpy.run_path(
    str(Path(__file__).parents[2] / "benchmarks" / "sequential_simulation.py")
)
shares, study, evaluation = (SIMULATION[name] for name in ("shares", "study", "evaluation"))
verdicts_of = SIMULATION["verdicts_of"]


def predictions(seeds=1, **people):
    return SIMULATION["predictions"](np.random.default_rng(0), seeds, **people)


def by_contrast(rows):
    return {(c.method, c.reference, c.domain, c.measure): c for c in verdicts_of(rows).comparisons}


def signal_p(**columns):
    visits = pd.DataFrame({"domain": "a", "seed": 0, **columns})
    return signal_within_domains(visits, visits[["probability"]])[0].item()


@pytest.mark.parametrize("seeds", [1, 3])
def test_noise_seldom_beats_anything(seeds):
    assert shares(study, 34, seeds=seeds)["any beats"] <= 0.06


def test_the_test_of_signal_holds_its_level_when_seeds_share_subjects():
    claims = shares(study, 200, seeds=3)
    assert claims[["any beats", "forgets least", "signal_p"]].max() <= 0.06


@pytest.mark.parametrize("seeds", [1, 3])
def test_real_signal_is_found(seeds):
    assert shares(study, 5, seeds=seeds, separation=2)["beats chance"] == 1


def test_evaluate_seldom_passes_noise_and_finds_real_signal():
    assert shares(evaluation, 100, visits=3)["beats chance"] <= 0.06
    assert shares(evaluation, 20, auroc=0.9)["beats chance"] >= 0.8
    assert shares(evaluation, 5, auroc=0.999, subjects=19)["beats chance"] == 0


def test_in_one_domain_it_is_mann_and_whitneys_test_and_copies_add_nothing():
    labels = np.arange(30) % 2
    values = np.random.default_rng(0).normal(size=30) + 0.7 * labels
    exact = mannwhitneyu(values[1::2], values[::2], alternative="greater", method="exact").pvalue
    once = {"subject": np.arange(30), "label": labels, "probability": values}
    thrice = {name: np.tile(column, 3) for name, column in once.items()}
    assert signal_p(**once) == pytest.approx(exact, abs=0.01)
    assert signal_p(**thrice) == signal_p(**once)  # three visits each
    assert signal_p(**thrice, seed=np.repeat(range(3), 30)) == signal_p(**once)  # a fixed split


def test_a_difference_between_domains_is_no_signal():
    domain = np.repeat([0, 1], 50)
    labels = (np.arange(100) % 10 == 0) ^ domain
    assert signal_p(domain=domain, subject=np.arange(100), label=labels, probability=domain) == 1


def test_a_domain_of_noise_gets_no_verdict_from_the_others():
    rows, noise = predictions(separation=3, subjects=120), predictions(subjects=120)
    rows.loc[rows.domain == "b", "probability"] = noise.probability
    comparisons = by_contrast(rows)
    verdicts = [comparisons["evimood", CHANCE, d, "balanced_accuracy"].verdict for d in "abc"]
    assert verdicts == ["better", "unclear", "better"]


def test_verdicts_need_twenty_subjects_overall_and_in_a_domain():
    small = by_contrast(predictions(separation=6, subjects=40))
    assert small["evimood", CHANCE, None, "balanced_accuracy"].verdict == "better"
    assert {c.verdict for c in small.values() if c.domain} == {"too few"}
    tiny = verdicts_of(predictions(separation=6, subjects=18, visits=10))
    assert {c.verdict for c in tiny.comparisons} == {"too few"}
    assert tiny.forgets_least == []


def test_being_ahead_of_a_method_that_is_always_wrong_is_not_enough():
    rows = predictions()
    rows.loc[rows.method == "udil-dd", "probability"] = 1.0 - rows.label
    comparison = by_contrast(rows)["evimood", "udil-dd", None, "balanced_accuracy"]
    assert comparison.corrected_p < 0.01 and comparison.verdict == "unclear"
    rows.loc[rows.method == "udil-dd", "probability"] = 1.0 * rows.label
    assert by_contrast(rows)["evimood", "udil-dd", None, "balanced_accuracy"].verdict == "worse"


def test_a_method_that_learned_only_the_last_domain_does_not_forget_least():
    rows = predictions(separation=3, subjects=200)
    assert verdicts_of(rows).forgets_least == ["evimood"]
    assert by_contrast(rows)["evimood", "fine-tune", None, "forgetting"].verdict == "better"
    rows.loc[(rows.method == "evimood") & (rows.domain != "c"), "probability"] = 0.5
    assert verdicts_of(rows).forgets_least == ["udil-dd"]
