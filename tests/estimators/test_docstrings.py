"""The examples in the public API's docstrings."""

import doctest

import pytest

import evimood
from evimood.extractors import base
from support.features import people, planted_features


@pytest.mark.parametrize(
    "name",
    ["VisitDataset", "load", "EviDepRegressor", "UDILDDClassifier", "cross_validate", "Extractor"],
)
def test_the_example_runs_as_shown(tmp_path, name):
    folder = planted_features(tmp_path / "clinic", people(40)).folder
    names = vars(base) | {"evimood": evimood, "folder": folder, "visits": evimood.load(folder)}
    example = doctest.DocTestParser().get_doctest(
        getattr(evimood, name).__doc__, names, name, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0


def test_every_public_name_loads_and_is_documented():
    assert {"load", "run", "Extractor", "cross_validate"} <= set(dir(evimood))
    assert [name for name in evimood.__all__ if not getattr(evimood, name).__doc__] == []
