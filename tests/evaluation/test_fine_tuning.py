from dataclasses import replace

import cv2
import numpy as np
import pytest

from evimood.estimators.severity.fine_tuning import Encoder
from evimood.estimators.severity.model import SeverityModel
from evimood.extractors.appearance.choosing import choose_backbone
from evimood.runtime.store import Store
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
    features = planted_features(
        folder / "features" / "clinic", people(40, tested=10), ["appearance"]
    )
    experiment = finished_severity(folder, [features], SETTINGS, choose_backbone(DEFAULTS))
    return experiment, experiment.held_out.predictions, experiment.model


def test_the_tuned_embedding_carries_what_the_frozen_one_lacks(tuned):
    experiment, predictions, _ = tuned
    errors = (predictions.estimate - predictions.score).abs().groupby(predictions.method).mean()
    assert errors["evidep"] < 0.7 * min(errors["median"], errors["ridge"])
    assert (
        experiment.rounds[0].members[0].sides[0].timeline(0).streams["appearance"].values.shape[1]
        == 128
    )


def test_an_encoder_sees_only_its_networks_training_subjects(tuned, monkeypatch, tmp_path):
    fit = tuned[0].rounds[0].members[0]
    seen, decode = set(), cv2.imdecode
    monkeypatch.setattr(
        cv2, "imdecode", lambda data, how: seen.add(data.tobytes()) or decode(data, how)
    )
    monkeypatch.setattr(Encoder, "embeddings", lambda encoder, timeline: {})
    run_here([replace(fit.encoder, keeps_weights=False, store=Store(tmp_path)).job])
    assert seen
    assert seen <= {crop for t in fit.train.timelines() for crop in t.streams["appearance"].crops}
    assert set(fit.train.groups).isdisjoint([*fit.validation.groups, *fit.test.groups])


def test_the_saved_model_holds_its_encoders(tuned, tmp_path):
    experiment, predictions, model = tuned
    model.save(tmp_path)
    rows = predictions[predictions.method == "evimood"]
    opened = SeverityModel.open(tmp_path)
    forecast = opened.ensemble.forecast(opened.inputs(experiment.rounds[0].split.test))
    np.testing.assert_allclose(forecast.estimate, rows.estimate, atol=0.01)
