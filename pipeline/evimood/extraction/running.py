"""Filling the store's gaps, in parallel."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby
from operator import itemgetter
from pathlib import Path

from evimood.corpora.problems import Problem
from evimood.extractors import reasons
from evimood.extractors.base import InputType
from evimood.extractors.entries import Outcome, stored_outcome
from evimood.extractors.requests import Request
from evimood.extractors.revisions import examination_tasks
from evimood.extractors.voice import Voice
from evimood.media.probing import estimated_seconds
from evimood.runtime.pool import run_tasks
from evimood.runtime.store import discard, is_stored
from evimood.runtime.weights import fetch
from evimood.runtime.worker import Task, TaskError
from evimood.settings.runtime import RuntimeSettings

_TASK_FUNCTIONS: dict[InputType, str] = {
    "audio": "evimood.extractors.tasks:from_audio",
    "words": "evimood.extractors.tasks:from_words",
    "face": "evimood.extractors.visual:from_video",
    "openface": "evimood.extractors.tasks:from_openface",
    "features": "evimood.extractors.tasks:from_features",
}
_TEXT_BYTES_A_SECOND = 15  # of speech, by which an extractor states its cost
_WORDS_TASK_COST = 8.0
_UNPROBED_SECONDS = 900.0

Planned = Request | Problem | Outcome


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    entry: Path | None = None  # the feature file, if there is one
    is_new: bool = False
    is_transient: bool = False

    @property
    def problem(self) -> Problem | None:
        """Its failure, for whatever would have been made from it."""
        if self.outcome.status == "failed":
            return Problem(str(self.outcome.reason), self.is_transient)
        return None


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
    for model in {m.folder: m for r in unknown for m in r.extractor.weights}.values():
        fetch(model, weights)
    known |= _examined(unknown, runtime, weights)
    results = {key: Result(stored, requests[key].entry) for key, stored in known.items() if stored}
    missing = [request for key, request in requests.items() if key not in results]
    for task, error in run_tasks(title, list(tasks_for(missing)), runtime, weights):
        for request in (requests[entry.stem] for entry in task.entries):
            if outcome := stored_outcome(request):
                results[request.key] = Result(outcome, request.entry, is_new=True)
            else:
                results[request.key] = _failure(request, error)
    return Results(results)


def _failure(request: Request, error: TaskError | None) -> Result:
    """Nothing is stored of it. A bug waits for new code, and anything else for a new run."""
    names = "".join(f"{source.name}: " for source in request.input.sources[:1])
    if error and not error.is_transient:
        return Result(Outcome("failed", f"{names}{error}"))
    reason = reasons.INTERRUPTED(cause=f"{names}{error}")
    return Result(Outcome("failed", reason), is_transient=True)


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
    """Whatever one pass over a recording gives shares a task, and so do one kind's short texts."""
    decoded = (request for request in requests if request.extractor.input in {"audio", "face"})
    seconds = estimated_seconds(s for r in decoded for s in r.input.sources if s.member is None)

    def cost(request: Request) -> float:
        wanted = request.input
        if wanted.sources:
            length = seconds.get(wanted.sources[0], _UNPROBED_SECONDS)
        else:
            length = (1 + sum(len(t.encode()) for _, t in wanted.lines)) / _TEXT_BYTES_A_SECOND
        return length * request.extractor.traits.cost

    passes, texts = defaultdict(list), defaultdict(list)
    for request in requests:
        if request.extractor.input == "face" or request.extractor.task == Voice.task:
            passes[request.extractor.input, request.input].append(request)
        elif request.extractor.input == "words":
            texts[request.extractor.name].append(request)
        else:
            yield _task([request], cost)
    for of_pass in passes.values():
        yield _task(of_pass, cost)
    for of_kind in texts.values():
        yield from (_task(batch, cost) for batch in _batches(of_kind, cost))


def _batches(requests: list[Request], cost: Callable[[Request], float]) -> Iterator[list[Request]]:
    """A language model is slow on small batches. These are even, so that workers end together."""
    ends = list(accumulate(map(cost, requests)))
    count = 2 * math.ceil(ends[-1] / _WORDS_TASK_COST / 2) if ends[-1] > _WORDS_TASK_COST else 1
    numbers = (min(int(end / ends[-1] * count), count - 1) for end in ends)
    for _, batch in groupby(zip(numbers, requests, strict=True), itemgetter(0)):
        yield [request for _, request in batch]


def _task(requests: list[Request], cost: Callable[[Request], float]) -> Task:
    extractors = [request.extractor for request in requests]
    return Task(
        extractors[0].task or _TASK_FUNCTIONS[extractors[0].input],
        (requests,),
        sum(map(cost, requests)),
        any(extractor.traits.uses_gpu for extractor in extractors),
        max(extractor.gibibytes for extractor in extractors),
        tuple(request.entry for request in requests),
    )
