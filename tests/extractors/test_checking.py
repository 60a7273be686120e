"""What a plugin may return, and what is said of anything else."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evimood.errors import EvimoodError
from evimood.extractors.base import Modality
from evimood.extractors.checking import RowChecker
from support.extracting import EXTRACTORS


def checked(*parts, modality=None):
    voice = EXTRACTORS["voice"]
    spec = replace(voice, traits=voice.traits.model_copy(update={"modality": modality}))
    checker = RowChecker(spec, recording_seconds=10)
    return [row for part in parts if (batch := checker.batch(part)) for row in batch.to_pylist()]


@pytest.mark.parametrize(
    "parts",
    [
        [{"time": [0, 1], "embedding": np.eye(2)}],
        [pd.DataFrame({"time": [0, 1], "embedding": list(np.eye(2))})],
        [pd.DataFrame({"embedding": [[1, 0], [0, 1]]}).rename_axis("time")],
        [
            {"time": 0, "embedding": [1, 0]},
            {"time": [], "embedding": []},
            {"time": 1, "embedding": [0, 1]},
        ],
    ],
)
def test_an_embedding_can_come_in_any_usual_form(parts):
    assert checked(*parts) == [{"time": 0, "embedding": [1, 0]}, {"time": 1, "embedding": [0, 1]}]


def test_missing_and_infinite_values_are_null_and_a_row_of_nothing_is_dropped():
    rows = pd.DataFrame({"a": [np.nan, -np.inf, None], "b": pd.array([True, False, None])})
    assert checked(rows) == [{"time": None, "a": None, "b": 1}, {"time": None, "a": None, "b": 0}]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([np.ones((2, 3))], "a ndarray. Return a DataFrame or a dict"),
        ([{"time": [0], "word": ["low"]}], "'word' that is not plain numbers"),
        (
            [{"embedding": [[1], [1, 2]]}],
            "'embedding' that is not plain numbers, or vectors of one",
        ),
        ([{"time": [0, 1], "a": [1]}], "different lengths: 2 in 'time', 1 in 'a'"),
        ([{"time": 0, "mfcc": [1, 2]}], "name a vector 'embedding'"),
        ([{"time": [0], "mfcc": [[1, 2]]}], r"'mfcc' with the shape \(1, 2\)"),
        ([{"time": [0]}], "no column but 'time'"),
        ([{"recording": 1, "a": 1}], "which Evimood adds itself"),
        ([{"time": [0, 16000], "a": [1, 2]}], "outside the recording"),
        ([{"time": [0, None], "a": [1, 2]}], "a row with no time"),
        ([{"time": [0, 1], "a": [1, 2]}] * 2, "times that go back"),
        ([{"a": 1}, {"b": 1}], "other columns in one part"),
        ([{"embedding": [1, np.nan]}], "some values missing"),
    ],
)
def test_anything_else_is_refused_with_a_remedy(parts, expected):
    with pytest.raises(EvimoodError, match=f"`extract` returned .*{expected}"):
        checked(*parts)


def test_a_declared_modality_needs_its_columns():
    with pytest.raises(EvimoodError, match="no column 'embedding', 'time', which its modality"):
        checked({"a": 1}, modality=Modality("speech", is_embedding=True))
