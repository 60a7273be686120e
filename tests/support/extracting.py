"""Runs extractors in the test's own process, where their models stay loaded."""

from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import pandas as pd

from evimood.extraction.running import tasks_for
from evimood.extractors.entries import stored_outcome
from evimood.extractors.registry import BUILT_IN, Registry
from evimood.extractors.requests import Input, Request
from evimood.media.sources import Source
from evimood.runtime.layout import Study
from evimood.runtime.weights import fetch, weights_folder
from evimood.runtime.worker import Context
from evimood.settings.params import Params

DEFAULTS = Study(Path(), Params())
MIXED = Study(Path(), Params(features={"text": {"precision": "mixed"}}))
_fetched = set()


def extractors_of(study):
    """The built-in ones, by name."""
    registry = Registry(study)
    enabled = (e for e in BUILT_IN if e.is_enabled(study.params.features))
    return {extractor.name: registry.named(extractor.name) for extractor in enabled}


def recipes_of(study):
    return {name: extractor.recipe for name, extractor in extractors_of(study).items()}


EXTRACTORS, RECIPES = extractors_of(DEFAULTS), recipes_of(DEFAULTS)


def fulfil_here(requests):
    for model in (model for request in requests for model in request.extractor.weights):
        if model.folder not in _fetched:
            fetch(model, weights_folder())
            _fetched.add(model.folder)
    for task in tasks_for(requests):
        resolve_name(task.function)(Context(2, "cpu", weights_folder()), *task.arguments)


def run(name, *inputs, study=DEFAULTS):
    """For each input, its rows (None if it failed) and its outcome."""
    extractor = Registry(study).named(name)
    with TemporaryDirectory() as folder:
        requests = [
            Request(extractor, wanted, Path(folder, f"{number}.parquet"))
            for number, wanted in enumerate(inputs)
        ]
        fulfil_here(requests)
        return [
            (pd.read_parquet(r.entry) if r.entry.exists() else None, stored_outcome(r))
            for r in requests
        ]


def run_on(name, *paths, **options):
    return run(name, Input(tuple(map(Source, paths)), **options))[0]


def rows_of(name, *paths, **options):
    rows, outcome = run_on(name, *paths, **options)
    assert outcome.status == "ok", outcome
    return rows
