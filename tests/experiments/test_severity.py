from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save

from evimood.errors import EvimoodError
from evimood.experiments.severity.model import SeverityModel
from evimood.experiments.severity.protocol import SeverityExperiment
from evimood.experiments.visits import NotRunError
from evimood.runtime.store import Store
from evimood.settings.severity import SeveritySettings
from support.extracting import RECIPES
from support.features import people, planted_features, run_here

SETTINGS = SeveritySettings(
    folds=3,
    inner_folds=2,
    segments={"seconds": 3, "test": 3},
    network={"width": 8, "embedding_components": 6},
    training={"updates": 10, "batch_size": 8, "learning_rate": 0.01},
)
OUTPUTS = ["estimate", "low", "high", "aleatoric", "epistemic"]


def finished(folder, recordings, settings=SETTINGS, **options):
    features = planted_features(folder / "features" / "own", recordings, **options)
    experiment = SeverityExperiment(features, settings, Store(folder / "store"), folder)
    run_here(experiment.fits)
    return experiment, *experiment.results()


def test_cross_validation_holds_out_each_subject_once_with_all_their_visits(tmp_path):
    experiment, predictions, model = finished(tmp_path, people(15, visits=2))
    where = ["method", "seed", "repeat", "fold", "subject", "visit", "score"]
    assert list(predictions.columns) == where + OUTPUTS
    assert predictions.method.value_counts().to_dict() == dict.fromkeys(
        ["evimood", "evidep", "ridge", "median"], 30
    )
    assert (predictions.groupby("subject").fold.nunique() == 1).all()
    assert "007" in set(predictions.subject)
    assert (predictions.low <= predictions.estimate).all()
    assert (predictions.estimate <= predictions.high).all()
    assert (predictions.low.min(), predictions.high.max()) == (0, 24)
    for fit in experiment.fits:
        sides = [
            set(experiment.visits.subject[part]) for part in (fit.train, fit.validation, fit.test)
        ]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 15
    assert model.about["training_subjects"] == 15


def test_nothing_is_fitted_on_held_out_data(tmp_path):
    original = people(30, tested=8)
    true_scores = {own.recording: own.score for own in original}
    rescored = [replace(own, score=24.0) if own.split == "test" else own for own in original]
    _, first, first_model = finished(tmp_path / "a", original)
    # Every held-out score changes, and so do the features of the last held-out person.
    _, second, second_model = finished(
        tmp_path / "b", rescored, severity=true_scores | {"029_0": 500}
    )
    others = first.subject != "029"
    pd.testing.assert_frame_equal(
        first.loc[others, OUTPUTS], second.loc[others, OUTPUTS], atol=1e-5
    )
    assert list(map(save, first_model.networks)) == list(map(save, second_model.networks))
    assert first_model.radius == second_model.radius


def test_the_saved_model_gives_the_studys_own_predictions(tmp_path):
    experiment, predictions, model = finished(tmp_path, people(24, tested=4))
    model.save(tmp_path / "model")
    rows = predictions[predictions.method == "evimood"]
    opened, visits = SeverityModel.open(tmp_path / "model"), [[f"{s}_0"] for s in rows.subject]
    found = pd.DataFrame(opened.predict(experiment.features, visits))
    np.testing.assert_allclose(found[OUTPUTS], rows[OUTPUTS], atol=1e-4)
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("trained_on", ["face", "openface"])
def test_a_model_refuses_face_columns_of_the_other_origin(tmp_path, monkeypatch, trained_on):
    origins = {name: RECIPES[name] for name in ("face", "openface")}
    monkeypatch.setitem(RECIPES, "face", origins.pop(trained_on))
    _, _, model = finished(tmp_path, people(12, tested=2))
    monkeypatch.setitem(RECIPES, "face", *origins.values())
    with pytest.raises(EvimoodError, match="imported from OpenFace files"):
        model.predict(planted_features(tmp_path / "other", people(2)), [["000_0"]])


def test_a_fit_is_reused_until_something_that_it_uses_changes(tmp_path):
    features = planted_features(tmp_path / "features" / "own", people(12, tested=2))

    def entries(name, **changes):
        (tmp_path / name).mkdir()
        settings = SeveritySettings.model_validate(SETTINGS.model_dump() | changes)
        return {
            fit.entry
            for fit in SeverityExperiment(features, settings, Store(tmp_path), tmp_path / name).fits
        }

    first = entries("first")
    assert first == entries("level", coverage=0.8)
    assert first < entries("seeds", seeds=[0, 1])
    assert not first & entries("training", training={"updates": 11})
    assert not first & entries("modalities", modalities=["text"])


def test_too_few_subjects_are_a_stated_reason(tmp_path):
    with pytest.raises(NotRunError, match="has 5 scored subjects to train on, and needs 12"):
        finished(tmp_path, people(5))
