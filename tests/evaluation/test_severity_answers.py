"""What `predict` says of a visit, from a saved model."""

from dataclasses import replace

import numpy as np
import pytest

from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.model import SeverityModel
from evimood.inference.severity_predictions import severity_predictions
from evimood.reporting.cards import write_severity_card
from evimood.reporting.severity.report import SeverityReport
from evimood.settings.base import changed
from evimood.settings.severity import SeveritySettings
from support.features import finished_severity, people, planted_features, planted_visits

SETTINGS = SeveritySettings(
    inner_folds=2,
    segments={"seconds": 3, "test": 3},
    network={"width": 8, "embedding_components": 6},
    training={"updates": 10, "batch_size": 8, "learning_rate": 0.01},
)


def trained(folder, recordings, changes=None, **options):
    features = planted_features(folder / "clinic", recordings, **options)
    experiment = finished_severity(folder, [features], changed(SETTINGS, changes or {}))
    experiment.model.save(folder / "model")
    return experiment, SeverityModel.open(folder / "model")


def answers(model, visits):
    return list(severity_predictions(model, visits))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("study"), people(70, tested=25))


def test_the_calls_are_the_studys_and_the_contributions_add_up(study):
    experiment, model = study
    given = answers(model, experiment.rounds[0].split.test)
    rows = experiment.held_out.predictions.query("method == 'evimood'")
    assert [answer.positive for answer in given] == rows.positive.tolist()
    assert (rows.positive == (rows.score >= 10)).mean() > 0.8
    for answer in given:
        for parts in answer.contributions, answer.member_contributions:
            total = answer.starting_point + sum(parts.values())
            assert total == pytest.approx(answer.estimate, abs=1e-3)
        assert sum(answer.band_probabilities.values()) == pytest.approx(1)
        assert "Call: " in str(answer) and "Evidence" not in str(answer)


def test_a_contribution_is_near_what_the_estimate_loses_without_that_modality(study, tmp_path):
    whole, face_alone = (
        answers(study[1], planted_visits(tmp_path / name / "new", people(12, seed=3), kinds=kinds))
        for name, kinds in (("a", ["face", "text"]), ("b", ["face"]))
    )
    lost = [a.estimate - b.estimate for a, b in zip(whole, face_alone, strict=True)]
    assert np.std(lost) > 3
    np.testing.assert_allclose([a.contributions["text"] for a in whole], lost, atol=0.5)


def test_a_modality_far_from_training_is_left_out_and_the_interval_widens(study, tmp_path):
    model, recordings = study[1], people(6, seed=3)
    usual = answers(model, planted_visits(tmp_path / "a" / "usual", recordings))
    far = planted_visits(tmp_path / "b" / "far", recordings, direction=4)  # only the text moves
    face_alone = answers(
        model, planted_visits(tmp_path / "c" / "face", recordings, kinds=["face"], direction=4)
    )
    for near, answer, alone in zip(usual, answers(model, far), face_alone, strict=True):
        assert (near.dropped, answer.dropped, list(answer.contributions)) == (
            [],
            ["text"],
            ["face"],
        )
        assert answer.estimate == pytest.approx(alone.estimate, abs=1e-4)
        assert answer.high - answer.low > near.high - near.low
        assert "those were left out" in str(answer)


def test_the_study_and_the_card_count_what_predict_declines(tmp_path):
    source = planted_features(tmp_path / "a" / "source", people(60), ["text"])
    target = planted_features(tmp_path / "b" / "target", people(20, seed=1), ["text"], direction=4)
    experiment = finished_severity(tmp_path, [source, target], SETTINGS)
    model = experiment.model
    given = answers(model, VisitDataset.from_features(target))
    declined = [answer for answer in given if answer.declined]
    assert "far from the training data in its text" in str(declined[0])
    assert sum(experiment.results.declined.values()) == len(declined)
    report = SeverityReport("clinic", experiment.results, experiment.held_out.predictions)
    write_severity_card(tmp_path, model.description, report)
    assert f"would decline {len(declined)} of the 20" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(("tested", "why"), [(30, "failed the test of signal"), (5, "needs 20")])
def test_a_model_with_no_signal_says_so_and_gives_no_band_or_call(tmp_path, tested, why):
    unrelated = {r.recording: r.score for r in people(60, seed=5)}
    experiment, model = trained(tmp_path, people(60, tested=tested), severity=unrelated)
    given = answers(model, experiment.rounds[0].split.test)
    assert all(why in str(answer) for answer in given)
    assert {(a.band, a.band_probabilities, a.positive) for a in given} == {(None, None, None)}
    best = [int(np.argmin(curve.validation_mae)) for curve in experiment.results.curves]
    assert given[0].untrained_networks == best.count(0)


def test_an_undefined_label_is_called_a_label(tmp_path):
    recordings = people(70, tested=25)
    severity = {r.recording: r.score for r in recordings}
    experiment, model = trained(
        tmp_path, [replace(r, score=None) for r in recordings], severity=severity
    )
    answer = answers(model, experiment.rounds[0].split.test)[0]
    assert "Probability of label 1:" in answer.lines() and "diagnos" not in answer.lines().lower()
    total = answer.starting_point + sum(answer.contributions.values())
    assert total == pytest.approx(answer.probability, abs=1e-3)
