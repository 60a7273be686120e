"""One method's passage through some domains, and its place in the store."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from evimood.evaluation.jobs import Job, task_code
from evimood.evaluation.model_files import Tensors, prefixed, read_part
from evimood.evaluation.sequential.methods import NEEDS_OLD_DATA, TOP_LAYERS, Learner, Method
from evimood.evaluation.sequential.samples import Sample
from evimood.runtime.digests import digest
from evimood.runtime.store import Store, storing
from evimood.runtime.worker import Context, Task

_RUN = "evimood.evaluation.sequential.passages:run"
SAVED = ("evimood", "udil-dd")


@dataclass(frozen=True)
class Passage:
    store: Store
    method: Method
    blocks: list[slice]
    seed: int
    stages: list[Sample]
    asked: list[Sample]  # predicted after each stage; their labels are never read
    endings: list[Sample] | None = None  # each learned by itself after the stages, and asked then
    is_audited: bool = False

    @cached_property
    def entry(self) -> Path:
        data = [
            [own.digest for own in part] for part in (self.stages, self.asked, self.endings or [])
        ]
        used = [
            self.method.identity,
            [block.stop for block in self.blocks],
            self.seed,
            self.is_audited,
        ]
        return self.store.entry("sequential", digest([data, used, task_code(_RUN)]), ".safetensors")

    @property
    def job(self) -> Job:
        rows = np.array([len(sample) for sample in self.stages] or [1])
        cost = float((rows.cumsum() if self.method.name in NEEDS_OLD_DATA else rows).sum())
        is_large = self.method.name == TOP_LAYERS
        return Job(self.entry, Task(_RUN, (self,), cost * (100 if is_large else 1), is_large))

    def answers(self, name: str) -> list[np.ndarray]:
        """For each asked sample, an array (stages or endings, visits).

        The names are `log_odds` and `uncertainty`. An audit adds `leverage`, and `step_log_odds`
        and `step_leverage` from the difference between two successive models.
        """
        ends = np.cumsum([len(sample) for sample in self.asked])[:-1]
        return np.split(read_part(self.entry, "answers")[name], ends, axis=1)

    @property
    def learner_tensors(self) -> Tensors:
        return read_part(self.entry, "learner")


def run(context: Context, passage: Passage) -> None:
    asked = Sample.joined(passage.asked)
    asked = replace(asked, labels=np.zeros_like(asked.labels))
    method = passage.method
    learner, answers = method.start(passage.blocks, passage.seed, context), []
    for sample in passage.stages:
        before, learner = learner, learner.learned(sample)
        if passage.endings is None:
            answers.append(_answer(learner, before, asked, passage.is_audited))
        context.still_working()
    for sample in passage.endings or ():
        answers.append(_answer(learner.learned(sample), learner, asked, passage.is_audited))
    stacked = {name: np.stack([own[name] for own in answers]) for name in answers[0]}
    is_saved = method.base in SAVED and method.name != TOP_LAYERS and passage.is_audited
    tensors = prefixed("learner", learner.tensors() if is_saved else {})
    with storing(passage.entry) as draft:
        save_file(tensors | prefixed("answers", stacked), draft)


def _answer(learner: Learner, before: Learner, asked: Sample, is_audited: bool) -> Tensors:
    found = dict(zip(("log_odds", "uncertainty"), learner.predict(asked), strict=True))
    if is_audited:
        found["leverage"] = learner.exposure(asked, None)[1]
        found["step_log_odds"], found["step_leverage"] = learner.exposure(asked, before)
    return found
