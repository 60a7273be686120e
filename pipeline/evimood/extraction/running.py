"""Filling the store's gaps, in parallel."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from evimood.corpora.problems import Problem
from evimood.extractors.entries import Outcome, stored_outcome
from evimood.extractors.recipes import needed_weights
from evimood.extractors.requests import Request
from evimood.extractors.revisions import examination_tasks
from evimood.media.probing import rough_seconds
from evimood.media.sources import Source
from evimood.runtime.pool import run_tasks
from evimood.runtime.store import discard, is_stored
from evimood.runtime.weights import fetch
from evimood.runtime.worker import Task
from evimood.settings.runtime import RuntimeSettings

# Rough seconds of one core for a second of recording, or for a byte of text.
_COSTS = {"voice": 0.02, "face": 0.11, "appearance": 0.19, "openface": 0.001, "transcript": 1.0}
_ONE_AT_A_TIME = {
    "voice": "evimood.extractors.voice:extract",
    "openface": "evimood.extractors.face.openface:extract",
    "transcript": "evimood.extractors.transcription:transcribe",
}
_TEXT_COST = 0.0005
_TEXT_TASK_COST = 3.0
_UNPROBED_SECONDS = 900.0

Planned = Request | Problem | Outcome


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    entry: Path | None = None  # the feature file, if there is one
    is_new: bool = False
    is_transient: bool = False


class Results:
    """What became of each request that was run."""

    def __init__(self, by_key: dict[str, Result]) -> None:
        self._by_key = by_key

    def __getitem__(self, planned: Planned) -> Result:
        if isinstance(planned, Problem):
            return Result(Outcome("failed", planned.reason), is_transient=planned.is_transient)
        if isinstance(planned, Outcome):
            return Result(planned)
        result = self._by_key[planned.key]
        if result.outcome.status == "failed":  # files with one content have their own names
            return Result(
                stored_outcome(planned) or result.outcome, is_transient=result.is_transient
            )
        return result


def fulfil(
    title: str,
    planned: Iterable[Planned],
    runtime: RuntimeSettings,
    weights: Path,
) -> Results:
    requests = {item.key: item for item in planned if isinstance(item, Request)}
    known = {key: stored_outcome(request) for key, request in requests.items()}
    unknown = [request for key, request in requests.items() if not known[key]]
    for model in {m.folder: m for r in unknown for m in needed_weights(r.recipe)}.values():
        fetch(model, weights)
    known |= _examined(unknown, runtime, weights)
    results = {key: Result(found, requests[key].entry) for key, found in known.items() if found}
    missing = [request for key, request in requests.items() if key not in results]
    for task, error in run_tasks(title, list(tasks_for(missing)), runtime, weights):
        for request in (requests[entry.stem] for entry in task.entries):
            if outcome := stored_outcome(request):
                results[request.key] = Result(outcome, request.entry, is_new=True)
            else:
                names = "".join(f"{source.name}: " for source in request.input.sources[:1])
                failure = Outcome("failed", f"{names}{error}. It will be tried again")
                results[request.key] = Result(failure, is_transient=True)
    return Results(results)


def _examined(
    requests: list[Request], runtime: RuntimeSettings, weights: Path
) -> dict[str, Outcome | None]:
    """Confirms or discards the entries that an earlier revision wrote."""
    outdated = [request for request in requests if is_stored(request.entry)]
    tasks = list(examination_tasks(request for request in outdated if not stored_outcome(request)))
    list(run_tasks("Examining stored features", tasks, runtime, weights))
    outcomes = {request.key: stored_outcome(request) for request in outdated}
    for request in outdated:
        if not outcomes[request.key]:
            discard(request.entry)
    return outcomes


def tally(results: Iterable[Result]) -> str:
    counts = {"extracted": 0, "reused": 0, "failed": 0}
    for result in results:
        if result.outcome.status == "failed":
            counts["failed"] += 1
        elif result.entry:
            counts["extracted" if result.is_new else "reused"] += 1
    return ", ".join(f"{count} {word}" for word, count in counts.items())


def tasks_for(requests: list[Request]) -> Iterator[Task]:
    videos, seconds = defaultdict(list), rough_seconds(_media(requests))

    def cost(*together: Request) -> float:
        length = seconds.get(together[0].input.sources[0], _UNPROBED_SECONDS)
        return length * sum(_COSTS[request.extractor] for request in together)

    for request in requests:
        if request.extractor in {"face", "appearance"}:
            videos[request.input].append(request)
        elif function := _ONE_AT_A_TIME.get(request.extractor):
            is_whisper = request.extractor == "transcript"
            memory = _gibibytes(request) if is_whisper else 1.5
            yield Task(function, (request,), cost(request), is_whisper, memory, (request.entry,))
    for both in videos.values():
        uses_gpu = any(request.extractor == "appearance" for request in both)
        yield _together("evimood.extractors.visual:extract", both, cost(*both), uses_gpu)
    yield from _text_tasks([request for request in requests if request.extractor == "text"])


def _media(requests: list[Request]) -> Iterator[Source]:
    """The sound and video files that are not inside archives."""
    decoded = (own for own in requests if own.extractor not in {"text", "openface"})
    return (source for own in decoded for source in own.input.sources if source.member is None)


def _text_tasks(requests: list[Request]) -> Iterator[Task]:
    """Short texts share a task, since mBERT is slow on small batches."""
    group, cost = [], 0.0
    for request in requests:
        group.append(request)
        cost += _TEXT_COST * (1 + sum(len(text.encode()) for _, text in request.input.lines))
        if cost >= _TEXT_TASK_COST or request is requests[-1]:
            yield _together(
                "evimood.extractors.text:extract",
                group,
                cost,
                request.recipe["precision"] == "fp32",
            )
            group, cost = [], 0.0


def _together(function: str, requests: list[Request], cost: float, uses_gpu: bool) -> Task:
    entries = tuple(request.entry for request in requests)
    return Task(function, (requests,), cost, uses_gpu, entries=entries)


def _gibibytes(request: Request) -> float:
    """Weights may be stored at half the precision that they run in."""
    files = request.model.glob("*.safetensors") if request.model else ()
    return 1.5 + 2.5 * sum(file.stat().st_size for file in files) / 2**30
