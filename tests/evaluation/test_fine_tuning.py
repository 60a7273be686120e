from dataclasses import replace

import cv2
import numpy as np
import pytest

from evimood.evaluation.severity.model import SeverityModel
from evimood.extractors.appearance.choosing import choose_backbone
from evimood.runtime.weights import RESNET, fetch, weights_folder
from evimood.settings.severity import SeveritySettings
from support.extracting import DEFAULTS
from support.features import finished_severity, people, planted_features, run_here

SETTINGS = SeveritySettings(
    inner_folds=2,
    network={"width": 16, "embedding_components": 8},
    training={"updates": 60, "learning_rate": 0.003},
    fine_tuning={"enabled": True, "updates": 12, "batch_size": 8, "learning_rate": 0.001},
)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """Only the crops carry the score, so only an encoder that is really used can find it."""
    folder = tmp_path_factory.mktemp("tuned")
    fetch(RESNET, weights_folder())
    features = planted_features(folder / "features" / "own", people(40, tested=10), ["appearance"])
    experiment = finished_severity(folder, [features], SETTINGS, choose_backbone(DEFAULTS))
    return experiment, experiment.held_out.predictions, experiment.model


def test_the_tuned_embedding_carries_what_the_frozen_one_lacks(tuned):
    experiment, predictions, _ = tuned
    errors = (predictions.estimate - predictions.score).abs().groupby(predictions.method).mean()
    assert errors["evidep"] < 0.7 * min(errors["median"], errors["ridge"])
    assert experiment.fits[0].timeline(0).streams["appearance"].values.shape[1] == 128


def test_an_encoder_sees_only_its_networks_training_subjects(tuned, monkeypatch, tmp_path):
    fit = tuned[0].fits[0]
    seen, decode = set(), cv2.imdecode
    monkeypatch.setattr(
        cv2, "imdecode", lambda data, how: seen.add(data.tobytes()) or decode(data, how)
    )
    run_here([replace(fit.tuning, embedded=[], keeps_weights=False, entry=tmp_path / "again").job])
    assert seen
    assert seen <= {crop for visit in fit.train for crop in fit.cohort.crops(visit)}
    assert not set(fit.train) & {*fit.validation, *fit.test}


def test_the_saved_model_holds_its_encoders(tuned, tmp_path):
    experiment, predictions, model = tuned
    model.save(tmp_path)
    rows = predictions[predictions.method == "evimood"]
    visits = [[f"{subject}_0"] for subject in rows.subject]
    opened = SeverityModel.open(tmp_path)
    read = opened.read(experiment.sources[0].features, visits, [None] * len(visits))
    found = opened.ensemble.forecasts(*read)["evimood"]
    np.testing.assert_allclose(found.estimate, rows.estimate, atol=0.01)
