"""The flows `extract-features` and `run-study`. Prefect's database gets totals only."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.artifacts import (
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

from evimood.errors import EvimoodError
from evimood.extraction.engine import Extracted, require_some_success
from evimood.extraction.running import tally
from evimood.extractors.entries import STATUSES
from evimood.runtime import progress
from evimood.runtime.layout import Study
from evimood.stages import extract

_RETRY_SECONDS = [5.0, 30.0]


class PassingFailureError(Exception):
    """A worker crashed or a disk was full. A damaged recording is not one of these."""


@flow(name="extract-features")
def extract_features(
    study: str = ".", corpus: str | list[str] = "", kinds: str | list[str] = ""
) -> str:
    """Fills the store and publishes features/. By default, for every corpus and kind."""
    names = corpus.replace(",", " ").split() if isinstance(corpus, str) else corpus
    return _extract(study, names, kinds)


@flow(name="run-study")
def run_study(study: str = ".") -> None:
    """What `dvc repro` does."""
    _stage("scan", study)
    _extract(study, [], "")
    for name in "severity", "sequential", "report":
        _stage(name, study)


def _is_transient(task: Any, run: Any, state: Any) -> bool:
    return isinstance(state.result(raise_on_failure=False), PassingFailureError | OSError)


@task(
    name="extract",
    cache_policy=NO_CACHE,
    retries=len(_RETRY_SECONDS),
    retry_delay_seconds=_RETRY_SECONDS,
    retry_condition_fn=_is_transient,
)
def _extract(study: str, names: list[str], kinds: str | list[str]) -> str:
    with _shown_in_prefect():
        extracted = extract.extract_corpora(Study.open(study), names, kinds)
    create_table_artifact(list(_quality(extracted)), "quality", "Recordings by status")
    results = [result for own in extracted for result in own.results.values()]
    get_run_logger().info(tally(results))
    passing = sum(result.is_transient for result in results)
    # After the last try the run goes on, as DVC's does, and the next run tries those again.
    if passing and task_run.run_count <= len(_RETRY_SECONDS):
        raise PassingFailureError(f"{passing} extractions failed for a reason that may pass")
    with _shown_in_prefect():
        require_some_success(extracted)
    return tally(results)


@task(task_run_name="{name}", cache_policy=NO_CACHE)
def _stage(name: str, study: str) -> None:
    with _shown_in_prefect():
        import_module(f"evimood.stages.{name}").run(Study.open(study))


@contextmanager
def _shown_in_prefect() -> Iterator[None]:
    bars: dict[str, Any] = {}

    def show(title: str, share: float) -> None:
        if title in bars:
            update_progress_artifact(bars[title], 100 * share)
        else:
            bars[title] = create_progress_artifact(100 * share, description=title)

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


def _quality(extracted: list[Extracted]) -> Iterator[dict[str, Any]]:
    for own in extracted:
        counts = Counter((kind, r.outcome.status) for (_, kind), r in own.results.items())
        for kind in own.corpus.kinds:
            yield {"corpus": own.corpus.name, "kind": kind} | {s: counts[kind, s] for s in STATUSES}
