"""What a release wrote must open in every later one. Never regenerate these files: add a folder."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import evimood
from evimood.errors import EvimoodError
from evimood.estimators.sequential.model import SequentialModel
from evimood.estimators.severity.model import SeverityModel
from evimood.inference.severity_predictions import severity_predictions
from evimood.runtime.files import read_json, write_json

FIRST, SECOND = (Path(__file__).parent / f"version-{number}" for number in (1, 2))


def severity_answers(folder, visits):
    model = SeverityModel.open(folder / "severity")
    forecast = model.ensemble.forecast(model.inputs(visits))
    return pd.DataFrame(forecast.columns(model.ensemble.scale, 0.9, 9.5))


def answers(folder):
    visits = evimood.load(FIRST / "features")
    table = severity_answers(folder, visits).drop(columns="positive")
    for name in "sequential", "udil-dd":
        classifier = SequentialModel.open(folder / name).classifier()
        table[name] = classifier.predict_proba(visits)[:, 1]
        table[f"{name}-uncertainty"] = classifier.predict_uncertainty(visits)
    return table


def test_the_models_give_the_same_answers_from_the_same_features():
    pd.testing.assert_frame_equal(answers(FIRST), pd.read_csv(FIRST / "answers.csv"), atol=1e-3)


def test_a_version_2_severity_model_answers_from_imported_features():
    table = severity_answers(SECOND, evimood.load(SECOND / "features"))
    pd.testing.assert_frame_equal(table, pd.read_csv(SECOND / "answers.csv"), atol=1e-3)


def test_a_version_1_model_says_that_it_had_no_test_of_signal():
    model = SeverityModel.open(FIRST / "severity")
    given = [a for a in severity_predictions(model, evimood.load(FIRST / "features")) if a.estimate]
    assert given and all(a.band and a.positive is None for a in given)
    assert "no test of signal" in str(given[0])


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    folder = shutil.copytree(FIRST / "severity", tmp_path / "model")
    write_json(folder / "model.json", read_json(folder / "model.json") | {"format_version": 99})
    with pytest.raises(EvimoodError, match="Upgrade Evimood"):
        SeverityModel.open(folder)


def test_a_migrated_model_is_saved_whole(tmp_path):
    copy = shutil.copytree(FIRST, tmp_path / "copy")
    SeverityModel.open(FIRST / "severity").save(copy / "severity")
    for name in "sequential", "udil-dd":
        SequentialModel.open(FIRST / name).save(copy / name)
    pd.testing.assert_frame_equal(answers(copy), answers(FIRST))
    for name in "severity", "sequential", "udil-dd":
        before, after = (read_json(folder / name / "model.json") for folder in (FIRST, copy))
        for key in before.keys() - {"format_version", "parts", "weights_sha256", "provenance"}:
            assert with_keys_of(before[key], after[key]) == before[key], key


def with_keys_of(before, after):
    """A later release may add settings."""
    if isinstance(before, dict):
        return {key: with_keys_of(value, after[key]) for key, value in before.items()}
    return after
