"""The flows `extract-features` and `run-study`. Prefect's database gets totals only."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import cast
from uuid import UUID

from prefect import State, Task, flow, get_run_logger
from prefect.artifacts import (
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import TaskRun
from prefect.runtime import task_run

from evimood.corpora.reading import read_corpora
from evimood.errors import EvimoodError
from evimood.extraction.engine import Extracted
from evimood.extraction.running import tally
from evimood.extractors.entries import STATUSES
from evimood.runtime import progress
from evimood.runtime.layout import Study
from evimood.stages import extract, run_stage
from evimood.study.running import Stage, stages_of

_RETRY_SECONDS = [5.0, 30.0]


class TransientFailureError(Exception):
    """A worker crashed or a disk was full. A damaged recording is not one of these."""


@flow(name="extract-features")
def extract_features(
    study: str = ".", corpus: str | list[str] = "", kinds: str | list[str] = ""
) -> str:
    """Fills the store and publishes features/. By default, for every corpus and kind."""
    names = corpus.replace(",", " ").split() if isinstance(corpus, str) else corpus
    with _shown_in_prefect():
        corpora = read_corpora(Study.open(study), names)
    tasks = {name: _as_task(_extract_corpus, f"extract@{name}") for name in corpora}
    return "; ".join(f"{name}: {task(study, name, kinds)}" for name, task in tasks.items())


@flow(name="run-study")
def run_study(study: str = ".") -> None:
    """What `dvc repro` does, with a task for each stage of dvc.yaml."""
    with _shown_in_prefect():
        stages = stages_of(study)
    states: dict[str, State] = {}
    for stage in stages:
        upstream = [states[name] for name in stage.upstream]
        task = _as_task(_reproduce, stage.name)
        states[stage.name] = task(stage, wait_for=upstream, return_state=True)
        states[stage.name].result()  # raises what the stage did


def _is_transient(task: Task, run: TaskRun, state: State) -> bool:
    return isinstance(state.result(raise_on_failure=False), TransientFailureError | OSError)


def _as_task(function: Callable, name: str) -> Task:
    return Task(
        function,
        name=name,
        task_run_name=name,
        cache_policy=NO_CACHE,
        retries=len(_RETRY_SECONDS),
        retry_delay_seconds=_RETRY_SECONDS,
        retry_condition_fn=_is_transient,
    )


def _extract_corpus(study: str, name: str, kinds: str | list[str]) -> str:
    with _shown_in_prefect():
        return _extract(Study.open(study), name, kinds)


def _reproduce(stage: Stage) -> None:
    with _shown_in_prefect():
        if not stage.reproduce(_run_stage):
            get_run_logger().info("Up to date")


def _run_stage(study: Study, stage: str, corpora: Sequence[str]) -> None:
    if stage != "extract":
        run_stage(study, stage)
        return
    for name in corpora or study.params.corpora:
        _extract(study, name, "")


def _extract(study: Study, name: str, kinds: str | list[str]) -> str:
    extracted = extract.extract_corpus(study, name, kinds)
    create_table_artifact(list(_quality(extracted)), "quality", f"{name}: recordings by status")
    results = extracted.results.values()
    get_run_logger().info(tally(results))
    transient = sum(result.is_transient for result in results)
    # After the last try the run goes on, as DVC's does, and the next run tries those again.
    if transient and task_run.run_count <= len(_RETRY_SECONDS):
        raise TransientFailureError(f"{transient} extractions failed for a reason that may pass")
    extract.require_features(study, [extracted])
    return tally(results)


@contextmanager
def _shown_in_prefect() -> Iterator[None]:
    bars: dict[str, UUID] = {}

    def show(title: str, share: float) -> None:
        if title in bars:
            update_progress_artifact(bars[title], 100 * share)
        else:
            bars[title] = cast(UUID, create_progress_artifact(100 * share, description=title))

    listening = progress.listener.set(show)
    try:
        yield
    except EvimoodError as error:
        # The list below a heading can quote cells and speakers, so it stays in the terminal.
        progress.say(f"Error: {error}")
        heading, _, details = str(error).partition("\n")
        raise EvimoodError(heading + " `evimood check` has the details." * bool(details)) from None
    finally:
        progress.listener.reset(listening)
    for title in bars:
        show(title, 1)


def _quality(extracted: Extracted) -> Iterator[dict[str, str | int]]:
    counts = Counter((kind, r.outcome.status) for (_, kind), r in extracted.results.items())
    for kind in extracted.corpus.kinds:
        by_status: dict[str, int] = {status: counts[kind, status] for status in STATUSES}
        yield {"corpus": extracted.corpus.name, "kind": kind, **by_status}
