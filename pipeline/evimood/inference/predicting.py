"""`evimood predict`: from raw files to an estimate, with no study."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.sequential.model import SequentialModel
from evimood.estimators.severity.model import SeverityModel
from evimood.extraction.loose_files import Files, distinct_paths
from evimood.inference.answers import open_model, sequential_answers
from evimood.inference.new_visits import new_features
from evimood.inference.prediction import NOT_A_DIAGNOSIS, Prediction
from evimood.inference.severity_predictions import severity_predictions
from evimood.reporting.wording import domain_caveats, listed
from evimood.runtime.files import is_file
from evimood.runtime.temporary import temporary_folder
from evimood.settings.corpora import area_option

_NETWORK = "evimood.estimators.severity.network"


def predict(
    model: str | Path,
    files: Files,
    speaker: str | None = None,
    channel: int | None = None,
    face_region: object = None,
    participant_only: bool = False,
    params: str | Path | None = None,
    track: int | None = None,
    encoding: str | None = None,
    diarize: bool = False,
    interviewer_voice: str | Path | None = None,
) -> list[Prediction]:
    """One prediction for the files of one visit, or one for each visit of a table.

    The participant is told from others as in `extract`. A model that learned from diarised sound
    diarises unless `participant_only` is set. The features are deleted afterwards.
    """
    opened = open_model(model)
    paths = distinct_paths(files)
    for path in paths or [Path()]:
        if not is_file(path):
            raise EvimoodError(
                f"There is no file {path}. Name audio, video, transcripts or a table."
            )
    options = {
        "speaker": speaker,
        "channel": channel,
        "face_region": area_option(face_region),
        "participant_only": participant_only,
        "track": track,
        "encoding": encoding,
        "diarize": diarize or (opened.description.diarized and not participant_only),
        "interviewer_voice": interviewer_voice and str(interviewer_voice),
    }
    is_severity, description = isinstance(opened, SeverityModel), opened.description
    with temporary_folder() as scratch, ThreadPoolExecutor(1) as background:
        # These take seconds to load, which can pass while the workers start.
        background.submit(import_module, _NETWORK if is_severity else "sklearn.base")
        features = new_features(
            description.recipes,
            description.transcription,
            paths,
            options,
            Path(params) if params else None,
            scratch,
            Path(model),
        )
        visits = VisitDataset.from_features(features)
        if isinstance(opened, SeverityModel):
            predictions = severity_predictions(opened, visits)
        else:
            predictions = _sequential(opened, visits)
        warned = features.quality.query("status in ['ok', 'failed']").dropna(subset="reason")
        warnings = warned.groupby("recording").reason.unique().to_dict()
        return [
            replace(p, flags=[*p.flags, *(why for r in recordings for why in warnings.get(r, ()))])
            for p, recordings in zip(predictions, visits.table.recordings, strict=True)
        ]


def _sequential(model: SequentialModel, visits: VisitDataset) -> Iterator[Prediction]:
    notice = (
        f"{NOT_A_DIAGNOSIS} The probability is as if both labels were equally common, and was "
        f"calibrated on {listed(domain.name for domain in model.description.domains)}."
    )
    answers, flags = sequential_answers(model, visits), domain_caveats(model.description)
    for visit, (_, row) in zip(visits.table.itertuples(), answers.iterrows(), strict=True):
        yield Prediction(visit.subject, visit.visit, notice, flags=flags, **row.dropna().to_dict())
