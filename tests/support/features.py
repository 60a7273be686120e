"""Published features with a planted signal, made without the extractors."""

from pkgutil import resolve_name
from uuid import uuid4

import cv2
import numpy as np
import pyarrow as pa

from evimood.corpora.manifest import Corpus, Recording
from evimood.datasets.visits import VisitDataset
from evimood.evaluation.sequential.plan import SequentialPlan
from evimood.evaluation.severity.protocol import SeverityExperiment
from evimood.extraction.published import Features
from evimood.extraction.publishing import write_features
from evimood.extraction.running import Result
from evimood.extractors.entries import (
    Outcome,
    embedding_type,
    stored_outcome,
    timed_schema,
    writing,
)
from evimood.extractors.face import columns
from evimood.extractors.requests import Input, Request
from evimood.media.sources import Source
from evimood.runtime.store import Store, is_stored
from evimood.runtime.weights import weights_folder
from evimood.runtime.worker import Context
from evimood.settings.corpora import CorpusSettings
from evimood.settings.scales import SCALES
from evimood.settings.sequential import SequentialSettings
from support.extracting import EXTRACTORS

WIDTH = 12
# A regressor's arguments that are enough to learn the planted signal.
SMALL = {
    "network": {"width": 8, "embedding_components": 6},
    "training": {"updates": 20, "batch_size": 8, "learning_rate": 0.02},
    "segments": {"seconds": 3, "test": 2},
    "inner_folds": 2,
}
_TEXT = timed_schema(sentence=pa.int32(), tokens=pa.int32(), embedding=embedding_type(WIDTH))


def people(count, visits=1, tested=0, seed=0):
    """The last `tested` are the test split; with none, there is no split."""
    scores = np.random.default_rng(seed).integers(0, 21, (count, visits))
    return [
        Recording(
            f"{person:03d}",
            str(visit),
            f"{person:03d}_{visit}",
            video=Source("unused"),
            text="unused",
            score=float(score),
            label=int(score >= 10),
            split=("test" if person >= count - tested else "train") if tested else None,
            gender=("female", "male")[person % 2],
            synthetic=True,
        )
        for (person, visit), score in np.ndenumerate(scores)
    ]


def planted_features(
    folder,
    recordings,
    kinds=("face", "text"),
    severity=None,
    direction=0,
    measures=None,
    covariates=(),
    has_kind=lambda number, kind: True,
):
    """`severity` gives, by recording, the score that the features express, if not the true one."""
    results = {}
    for number, recording in enumerate(recordings):
        generator = np.random.default_rng([number, direction])
        signal = ((severity or {}).get(recording.recording, recording.score) - 10) / 4
        for kind in kinds:
            if not has_kind(number, kind):
                results[recording.recording, kind] = Result(Outcome("absent", "no video"))
                continue
            entry = folder.parent / "entries" / f"{direction}-{number}-{kind}.parquet"
            request = Request(EXTRACTORS[kind], Input(), entry)
            schema, rows = {"face": _face, "text": _text, "appearance": _appearance}[kind](
                generator, signal, direction
            )
            with writing(request, schema) as writer:
                writer.add(rows)
                writer.finish(None)
            results[recording.recording, kind] = Result(stored_outcome(request), entry)
    settings = CorpusSettings(format="table", path="unused", kinds=kinds)
    write_features(
        Corpus(folder.name, settings, SCALES["phq8"], recordings, [], None, covariates=covariates),
        results,
        {},
        {},
        folder,
        {},
        measures=measures,
    )
    return Features(folder)


def planted_visits(folder, recordings, **options):
    return VisitDataset.from_features(planted_features(folder, recordings, **options))


def _face(generator, signal, direction):
    frames = generator.integers(8, 40)
    rows = {name: generator.normal(size=frames) for name in columns.DESCRIPTORS}
    rows["AU12_r"] -= 2 * signal
    rows["AU04_r"][:] = np.nan
    flags = {"confidence": np.ones(frames), "success": np.ones(frames, np.int8)}
    return columns.SCHEMA, {"time": np.arange(frames) / 5, **flags, **rows}


def _text(generator, signal, direction):
    count = generator.integers(2, 6)
    embedding = generator.normal(size=(count, WIDTH))
    embedding[:, direction] += 2 * signal
    embedding[:, -1 - direction] += 6  # each domain has its own place
    rows = {"time": [None] * count, "sentence": range(count), "tokens": [9] * count}
    return _TEXT, {**rows, "embedding": embedding}


def _appearance(generator, signal, direction):
    crops = np.clip(128 + 40 * signal + generator.normal(0, 10, (4, 48, 48, 3)), 0, 255)
    rows = {"time": np.arange(4) / 5, "embedding": generator.normal(size=(4, WIDTH))}
    rows["crop"] = [cv2.imencode(".jpg", crop.astype(np.uint8))[1].tobytes() for crop in crops]
    return timed_schema(embedding=embedding_type(WIDTH), crop=pa.binary()), rows


def run_here(jobs):
    for job in jobs:
        if not is_stored(job.entry):
            context = Context(weights=weights_folder())
            resolve_name(job.task.function)(context, *job.task.arguments)


def finished_severity(folder, corpora, settings, backbone=None, methods=None):
    """`corpora` are published features."""
    scratch = folder / f"cohort-{uuid4().hex}"
    experiment = SeverityExperiment(
        corpora, settings, Store(folder / "store"), scratch, backbone, methods
    )
    for jobs in experiment.phases.values():
        run_here(jobs)
    return experiment


def finished_sequence(folder, corpora, user_methods=None, **settings):
    """The order `main` has these published features."""
    by_name = {features.name: features for features in corpora}
    chosen = SequentialSettings(**{"orders": {"main": list(by_name)}, **settings})
    plan = SequentialPlan(by_name.get, chosen, Store(folder / "store"), user_methods)
    for _, jobs in plan.phases():
        run_here(jobs)
    return plan
