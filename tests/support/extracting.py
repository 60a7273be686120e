"""Runs extractors in the test's own process, where their models stay loaded."""

from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import pandas as pd

from evimood.extraction.running import tasks_for
from evimood.extractors.entries import stored_outcome
from evimood.extractors.recipes import chosen_models, feature_recipes, needed_weights
from evimood.extractors.requests import Input, Request
from evimood.media.sources import Source
from evimood.runtime.layout import Study
from evimood.runtime.weights import fetch, weights_folder
from evimood.runtime.worker import Context
from evimood.settings.params import Params

DEFAULTS = Study(Path(), Params())
MIXED = Study(Path(), Params(features={"text": {"precision": "mixed"}}))
RECIPES = feature_recipes(DEFAULTS)
_fetched = set()


def run(extractor, *inputs, study=DEFAULTS):
    """For each input, its rows (None if it failed) and its outcome."""
    recipe, chosen = feature_recipes(study)[extractor], chosen_models(study).get(extractor)
    for model in needed_weights(recipe):
        if model.folder not in _fetched:
            fetch(model, weights_folder())
            _fetched.add(model.folder)
    with TemporaryDirectory() as folder:
        requests = [
            Request(recipe, wanted, Path(folder, f"{number}.parquet"), chosen)
            for number, wanted in enumerate(inputs)
        ]
        for task in tasks_for(requests):
            resolve_name(task.function)(Context(2, "cpu", weights_folder()), *task.arguments)
        return [
            (pd.read_parquet(own.entry) if own.entry.exists() else None, stored_outcome(own))
            for own in requests
        ]


def run_on(extractor, *paths, **options):
    return run(extractor, Input(tuple(map(Source, paths)), **options))[0]


def rows_of(extractor, *paths, **options):
    rows, outcome = run_on(extractor, *paths, **options)
    assert outcome.status == "ok", outcome
    return rows
