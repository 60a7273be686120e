"""`evimood predict`: from raw files to an estimate, with no study."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

import pandas as pd

from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.sequential.model import SequentialModel
from evimood.estimators.severity.model import SeverityModel
from evimood.estimators.severity.outputs import evidence_shares
from evimood.extraction.loose_files import Files, distinct_paths
from evimood.inference.answers import SeverityAnswers, open_model, sequential_answers
from evimood.inference.new_visits import new_features
from evimood.reporting.wording import listed, percent, population
from evimood.runtime.temporary import temporary_folder
from evimood.settings.corpora import area_option

_NOT_A_DIAGNOSIS = "This is a research estimate, not a diagnosis."
_NETWORK = "evimood.estimators.severity.network"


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
            yield f"Probability of {what}: {self.probability:.0%}"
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
            predictions = _severity(opened, visits)
        else:
            predictions = _sequential(opened, visits)
        warned = features.quality.query("status in ['ok', 'failed']").dropna(subset="reason")
        warnings = warned.groupby("recording").reason.unique().to_dict()
        return [
            replace(p, flags=[*p.flags, *(why for r in recordings for why in warnings.get(r, ()))])
            for p, recordings in zip(predictions, visits.table.recordings, strict=True)
        ]


def _severity(model: SeverityModel, visits: VisitDataset) -> Iterator[Prediction]:
    answers, scale = SeverityAnswers.of(model, visits), model.ensemble.scale
    notice = (
        f"{_NOT_A_DIAGNOSIS} Its interval was calibrated on "
        f"{population(model.description.calibrated_on)}."
    )
    estimates = _estimates(model, answers, notice)
    for visit, declined in zip(visits.table.itertuples(), answers.declined, strict=True):
        answer = Prediction("", "", notice, declined) if declined else next(estimates)
        yield replace(answer, subject=visit.subject, visit=visit.visit, scale=scale.title)


def _estimates(model: SeverityModel, answers: SeverityAnswers, notice: str) -> Iterator[Prediction]:
    """For each visit that was not declined, still without its ids."""
    assert answers.inputs is not None
    ensemble, scale, level = (
        model.ensemble,
        model.ensemble.scale,
        model.description.settings.coverage,
    )
    forecast = ensemble.forecasts(answers.networks, answers.inputs)["evimood"]
    columns = pd.DataFrame(forecast.columns(scale, level, model.description.threshold))
    shares, lacking = (
        evidence_shares(answers.networks, model.kinds),
        ensemble.lacking(answers.inputs),
    )
    for n, row in enumerate(columns.dropna(axis=1).to_dict("records")):
        missing = [kind for kind, lacks in lacking.items() if lacks[n]]
        flag = (
            f"it has less {listed(missing)} than the model learned from, so the interval is wider"
        )
        yield Prediction(
            "",
            "",
            notice,
            flags=[flag] * bool(missing),
            coverage=level,
            band=None if scale.is_diagnosis else scale.band(row["estimate"]),
            cutoff=scale.cutoff,
            evidence={branch: float(share[n]) for branch, share in shares.items() if share[n]},
            **row,
        )


def _sequential(model: SequentialModel, visits: VisitDataset) -> Iterator[Prediction]:
    notice = (
        f"{_NOT_A_DIAGNOSIS} The probability is as if both labels were equally common, and was "
        f"calibrated on {listed(domain.name for domain in model.description.domains)}."
    )
    answers = sequential_answers(model, visits)
    for visit, (_, row) in zip(visits.table.itertuples(), answers.iterrows(), strict=True):
        yield Prediction(visit.subject, visit.visit, notice, **row.dropna().to_dict())
