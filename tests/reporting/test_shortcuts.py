import numpy as np
import pandas as pd
import pytest

from evimood.reporting.shortcuts import properties, shortcuts_of
from evimood.statistics import bootstrap, significance

PROPERTIES = properties("recording")


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(significance, "PERMUTATIONS", 1999)
    monkeypatch.setattr(bootstrap, "RESAMPLES", 20)


def noise(seed, subjects=40, visits=1):
    """People differ in everything, as much as their visits do, and nothing follows the score."""
    generator, people = np.random.default_rng(seed), np.repeat(np.arange(subjects), visits)

    def varying():
        return generator.normal(size=subjects)[people] + generator.normal(size=len(people))

    return pd.DataFrame(
        {
            "subject": people.astype(str),
            "score": np.round(10 + 3 * varying()),
            "label": (varying() > 1).astype(int),
            **{name: 60 * np.exp(varying() / 2) for name in ("seconds", "speech")},
            **{name: np.ceil(4 * np.exp(varying() / 2)) for name in ("sentences", "count")},
            "tracked": 1 / (1 + np.exp(-1 - varying())),
            "female": generator.integers(2, size=subjects)[people],
            "age": generator.integers(18, 70, subjects)[people],
        }
    )


def alarms(visits, outcome="score"):
    return [s.title for s in shortcuts_of(visits, outcome, PROPERTIES) if s.is_notable]


@pytest.mark.parametrize(("outcome", "subjects", "visits"), [("score", 30, 1), ("label", 15, 3)])
def test_noise_seldom_raises_an_alarm(outcome, subjects, visits):
    raised = [bool(alarms(noise(seed, subjects, visits), outcome)) for seed in range(100)]
    assert np.mean(raised) <= 0.08  # 5%, and what 100 runs can add to it


def test_a_real_shortcut_is_found_in_either_direction():
    for seed, sign in enumerate([1, -1] * 5):
        visits = noise(seed, 60)
        visits["speech"] *= np.exp(sign * (visits.score - 10) / 6)
        assert "Seconds of speech" in alarms(visits)


def test_a_shortcut_within_each_persons_visits_is_found():
    visits = noise(0, 12, 10).assign(label=[0, 1] * 60)
    visits["seconds"] *= 1 + 2 * visits.label
    assert alarms(visits, "label") == ["Length of the recordings"]


@pytest.mark.parametrize(
    ("column", "usual", "spread"),
    [
        ("seconds", 15.3, 0.04),
        ("seconds", 1800, 20),
        ("speech", 2, 0.05),
        ("sentences", 400, 4),
        ("tracked", 0.98, 0.02),
        ("age", 19.3, 0.4),
    ],
)
def test_a_negligible_spread_is_no_shortcut_however_closely_it_follows(column, usual, spread):
    visits = noise(0, 72)
    visits[column] = usual + spread * (visits.score.rank(pct=True) - 0.5)
    (shortcut,) = shortcuts_of(visits, "score", {column: PROPERTIES[column]})
    assert (shortcut.visits, shortcut.correlation, shortcut.is_notable) == (72, None, False)
    visits.loc[:2, column] /= 2  # a few real differences must not give weight to the rest
    assert PROPERTIES[column].title not in alarms(visits)


def test_a_property_is_tested_on_the_visits_that_have_it():
    visits = noise(0, 60).assign(female=np.nan, count=1)
    visits["age"] = (20 + 2 * visits.score).mask(visits.index < 20)
    shortcuts = {s.title: s for s in shortcuts_of(visits, "score", PROPERTIES)}
    assert shortcuts["Age"].visits == 40 and shortcuts["Age"].is_notable
    assert not {"Being female", "Number of recordings"} & shortcuts.keys()
