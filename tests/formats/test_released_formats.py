"""What a release wrote must open in every later one. Never regenerate these files: add a folder."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evimood.errors import EvimoodError
from evimood.experiments.model_files import read_model
from evimood.experiments.sequential.discriminant import Discriminant
from evimood.experiments.severity.model import SeverityModel
from evimood.extractors.datasets import Features
from evimood.runtime.files import read_json, write_json

FIRST = Path(__file__).parent / "version-1"


def test_a_severity_model_gives_the_same_estimates_from_the_same_features():
    features = Features(FIRST / "features")
    visits = [[recording] for recording in features.manifest.recording]
    found = pd.DataFrame(SeverityModel.open(FIRST / "severity").predict(features, visits))
    pd.testing.assert_frame_equal(found, pd.read_csv(FIRST / "severity.csv"), atol=1e-3)


def test_a_sequential_model_gives_the_same_probabilities():
    about, parts = read_model(FIRST / "sequential", "sequential")
    found = Discriminant(**parts["evimood"]).predict(np.eye(12)[:2], about["settings"]["shrinkage"])
    np.testing.assert_allclose(found, [[0.7292, 0.7393], [0.1488, 0.1756]], atol=1e-4)
    assert parts["udil-dd"]["features.0.weight"].shape == (16, 12)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    folder = shutil.copytree(FIRST / "severity", tmp_path / "model")
    write_json(folder / "model.json", read_json(folder / "model.json") | {"format_version": 99})
    with pytest.raises(EvimoodError, match="Upgrade Evimood"):
        SeverityModel.open(folder)
