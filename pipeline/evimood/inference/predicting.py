"""`evimood predict`: from raw files to an estimate, with no study."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from evimood.errors import EvimoodError
from evimood.evaluation.sequential.model import SequentialModel
from evimood.evaluation.severity.held_out import evidence_shares
from evimood.evaluation.severity.model import SeverityModel
from evimood.evaluation.visits import all_visits
from evimood.extraction.loose_files import Files, distinct_paths
from evimood.extraction.published import Features
from evimood.inference.answers import SeverityAnswers, open_model, sequential_answers
from evimood.inference.new_visits import new_features
from evimood.reporting.wording import listed, percent, population
from evimood.runtime.temporary import temporary_folder
from evimood.settings.corpora import area_option

_NOT_A_DIAGNOSIS = "This is a research estimate, not a diagnosis."


@dataclass(frozen=True)
class Prediction:
    """Of one visit. A value is None if the model declined, or gives no such value."""

    subject: str
    visit: str
    notice: str
    declined: str | None = None  # the reason
    flags: list[str] = field(default_factory=list)
    scale: str | None = None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    coverage: float | None = None  # of the interval from low to high
    band: str | None = None
    cutoff: float | None = None
    probability: float | None = None  # of reaching the cut-off, or of label 1
    aleatoric: float | None = None
    epistemic: float | None = None
    evidence: dict[str, float] | None = None  # each modality's share, and the shared part's
    uncertainty: float | None = None  # of a sequential model

    def lines(self) -> str:
        return "\n  ".join(
            [
                f"{self.subject}, visit {self.visit}",
                *self._findings(),
                *(f"Note: {f}." for f in self.flags),
            ]
        )

    def __str__(self) -> str:
        return f"{self.lines()}\n{self.notice}"

    def _findings(self) -> Iterator[str]:
        if self.declined:
            yield f"No estimate: {self.declined}."
            return
        if self.band and self.coverage:
            interval = f"{percent(self.coverage)} interval {self.low:.1f} to {self.high:.1f}"
            yield f"{self.scale}: {self.estimate:.1f} ({interval}), in the band '{self.band}'"
        if self.probability is not None:
            what = (
                f"a score of {self.cutoff:g} or more"
                if self.band
                else "depression, as labelled in training"
            )
            yield f"Chance of {what}: {self.probability:.0%}"
        if self.uncertainty is not None:
            yield f"Uncertainty, from 0 to 1: {self.uncertainty:.2f}"
        if self.evidence:
            yield "Evidence: " + ", ".join(
                f"{name} {share:.0%}" for name, share in self.evidence.items()
            )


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
) -> list[Prediction]:
    """One prediction for the files of one visit, or one for each visit of a table.

    The participant is told from others as in `extract`. The features are deleted afterwards.
    """
    opened = open_model(model)
    paths = distinct_paths(files)
    for path in paths or [Path()]:
        if not path.is_file():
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
    }
    with temporary_folder() as scratch, ThreadPoolExecutor(1) as background:
        if isinstance(opened, SeverityModel):  # torch takes seconds to load, while workers start
            background.submit(import_module, "evimood.evaluation.severity.network")
        features = new_features(
            opened.about, paths, options, Path(params) if params else None, scratch
        )
        visits = all_visits(features)
        if isinstance(opened, SeverityModel):
            found = _severity(opened, features, visits)
        else:
            found = _sequential(opened, features, visits)
        doubts = features.quality.query("status in ['ok', 'failed']").dropna(subset="reason")
        reasons = doubts.groupby("recording").reason.unique().to_dict()
        return [
            replace(
                own, flags=[*own.flags, *(why for r in recordings for why in reasons.get(r, ()))]
            )
            for own, recordings in zip(found, visits.recordings, strict=True)
        ]


def _severity(
    model: SeverityModel, features: Features, visits: pd.DataFrame
) -> Iterator[Prediction]:
    answers, scale = SeverityAnswers.of(model, features, visits), model.ensemble.scale
    notice = (
        f"{_NOT_A_DIAGNOSIS} Its interval was calibrated on "
        f"{population(model.about['calibrated_on'])}."
    )
    answered = _answered(model, answers)
    for visit, declined in zip(visits.itertuples(), answers.declined, strict=True):
        values = {} if declined else next(answered)
        yield Prediction(visit.subject, visit.visit, notice, declined, scale=scale.title, **values)


def _answered(model: SeverityModel, answers: SeverityAnswers) -> Iterator[dict[str, Any]]:
    assert answers.inputs is not None
    ensemble, level = model.ensemble, model.settings.coverage
    forecast, scale = (
        ensemble.forecasts(answers.networks, answers.inputs)["evimood"],
        ensemble.scale,
    )
    columns = pd.DataFrame(forecast.columns(scale, level, model.about["threshold"]))
    shares, lacking = evidence_shares(answers.networks), ensemble.lacking(answers.inputs)
    for n, row in enumerate(columns.dropna(axis=1).to_dict("records")):
        missing = [kind for kind, lacks in lacking.items() if lacks[n]]
        yield row | {
            "coverage": level,
            "band": None if scale.is_diagnosis else scale.band(row["estimate"]),
            "cutoff": scale.cutoff,
            "evidence": {name: float(own[n]) for name, own in shares.items() if own[n]},
            "flags": [
                f"it has less {listed(missing)} than the model learned from, so the interval is "
                "wider"
            ]
            * bool(missing),
        }


def _sequential(
    model: SequentialModel, features: Features, visits: pd.DataFrame
) -> Iterator[Prediction]:
    notice = (
        f"{_NOT_A_DIAGNOSIS} The chance is as if both labels were equally common, and was "
        f"calibrated on {listed(domain['name'] for domain in model.domains)}."
    )
    answers = sequential_answers(model, features, visits)
    for visit, (_, row) in zip(visits.itertuples(), answers.iterrows(), strict=True):
        yield Prediction(visit.subject, visit.visit, notice, **row.dropna().to_dict())
