"""What a release wrote must open in every later one. Never regenerate these files: add a folder."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from evimood.errors import EvimoodError
from evimood.evaluation.sequential.model import SequentialModel
from evimood.evaluation.severity.model import SeverityModel
from evimood.evaluation.visits import all_visits
from evimood.extraction.published import Features
from evimood.runtime.files import read_json, write_json

FIRST = Path(__file__).parent / "version-1"


def answers(folder):
    features = Features(folder / "features")
    visits, model = all_visits(features), SeverityModel.open(folder / "severity")
    forecasts = model.ensemble.forecasts(*model.read(features, visits.recordings, visits.gender))
    found = pd.DataFrame(forecasts["evimood"].columns(model.ensemble.scale, 0.9, 9.5))
    for name in "sequential", "udil-dd":
        chance, doubt = SequentialModel.open(folder / name).predict(features, visits)
        found = found.assign(**{name: chance, f"{name}-uncertainty": doubt})
    return found


def test_the_models_give_the_same_answers_from_the_same_features():
    pd.testing.assert_frame_equal(answers(FIRST), pd.read_csv(FIRST / "answers.csv"), atol=1e-3)


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    folder = shutil.copytree(FIRST / "severity", tmp_path / "model")
    write_json(folder / "model.json", read_json(folder / "model.json") | {"format_version": 99})
    with pytest.raises(EvimoodError, match="Upgrade Evimood"):
        SeverityModel.open(folder)
