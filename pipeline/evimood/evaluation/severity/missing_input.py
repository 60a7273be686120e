"""The paper's Figure 10: trained models on visits that have lost some of their steps."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from evimood.datasets.timelines import Timeline
from evimood.datasets.visits import VisitDataset
from evimood.estimators.model_files import Parts, read_part
from evimood.estimators.severity.inputs import LinearInputs
from evimood.estimators.severity.outputs import NetworkOutputs
from evimood.evaluation.jobs import Job
from evimood.evaluation.severity.network_jobs import NetworkFit
from evimood.runtime.store import Store
from evimood.runtime.worker import Context
from evimood.settings.severity import SeveritySettings

MISSING_RATES = tuple(tenths / 10 for tenths in range(10))


def with_steps_removed(rate: float, seed: int, timeline: Timeline) -> Timeline:
    """Each modality loses that share of its steps, and keeps at least one.

    With one seed, what a lower rate loses a higher one loses too.
    """
    generator, streams = np.random.default_rng(seed), {}
    for kind, stream in timeline.streams.items():
        count = max(1, round(len(stream.steps) * (1 - rate)))
        kept = np.sort(generator.permutation(len(stream.steps))[:count])
        answers = None if stream.answers is None else stream.answers[kept]
        streams[kind] = replace(
            stream, values=stream.values[kept], steps=stream.steps[kept], crops=(), answers=answers
        )
    return Timeline(timeline.length, streams)


def outputs_job(fit: NetworkFit) -> Job:
    return Job.of(
        _outputs_by_rate,
        *(fit.job.entry, fit.estimator.settings, fit.sides[-1]),
        store=fit.store,
        area="evidep",
        inputs=fit.job.entry.stem,
        cost=len(fit.test),
        uses_gpu=True,
    )


def summaries_job(test: VisitDataset, store: Store) -> Job:
    return Job.of(
        _summaries_by_rate, test, store=store, area="evidep", inputs=test.digest(), cost=len(test)
    )


def outputs_at(rate: float, fit: NetworkFit) -> NetworkOutputs:
    return outputs_job(fit).read(str(rate))


def inputs_at(rate: float, job: Job, whole: LinearInputs) -> LinearInputs:
    def stored(name: str) -> Mapping[str, np.ndarray]:
        arrays = job.read(f"{name}-{rate}")
        return {kind: arrays[kind] for kind in whole.summaries}

    # A measure has no steps to lose, so that share of the measures is lost whole.
    is_lost = np.random.default_rng(0).random(whole.measures.shape) < rate
    return replace(
        whole,
        summaries=stored("summaries"),
        step_counts=stored("steps"),
        measures=np.where(is_lost, np.nan, whole.measures),
    )


def _outputs_by_rate(
    context: Context, entry: Path, settings: SeveritySettings, test: VisitDataset
) -> Parts:
    from evimood.estimators.repeatable import repeatable
    from evimood.estimators.severity.network import Network

    with repeatable(context.device) as device:
        network = Network.from_tensors(read_part(entry, "network"), test.kinds, settings, device)
        return {
            str(rate): network.outputs(_reduced(test, rate).timelines()) for rate in MISSING_RATES
        }


def _summaries_by_rate(context: Context, test: VisitDataset) -> Parts:
    parts = {}
    for rate in MISSING_RATES:
        reduced = _reduced(test, rate)
        parts[f"summaries-{rate}"] = reduced.summary_matrices()
        parts[f"steps-{rate}"] = reduced.step_counts()
        context.report(rate)
    return parts


def _reduced(visits: VisitDataset, rate: float) -> VisitDataset:
    return visits.transformed(partial(with_steps_removed, rate))
