"""One method's run through some domains, as a cached job."""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evimood.datasets.domains import DomainDataset
from evimood.estimators.model_files import Parts, Tensors
from evimood.estimators.sequential.inputs import Layout
from evimood.estimators.sequential.methods import Method
from evimood.evaluation.jobs import Job, modelling_digest
from evimood.evaluation.user_methods import UserMethod
from evimood.runtime.store import Store
from evimood.runtime.worker import Context

if TYPE_CHECKING:
    from evimood.estimators.sequential.base import SequentialClassifier


@dataclass(frozen=True, kw_only=True)
class AdaptedMethod(Method):
    """One of `sequential.methods`. It is run as it is set, and not tuned."""

    user_method: UserMethod

    @classmethod
    def of(cls, name: str, user_method: UserMethod) -> AdaptedMethod:
        adapter = "evimood.estimators.sequential.adapters:AdaptedClassifier"
        return cls(name, adapter, {}, user_method=user_method)

    def identity(self) -> list[object]:
        return self.user_method.identity()

    def build(self, seed: int, context: Context | None = None) -> SequentialClassifier:
        return Method(self.name, self.estimator, {"estimator": self.user_method.build()}).build(
            seed
        )


@dataclass(frozen=True)
class SequentialRun:
    store: Store
    method: Method
    layout: Layout
    seed: int
    stages: Sequence[DomainDataset]
    asked: Sequence[DomainDataset]  # predicted after each stage, without their labels
    endings: Sequence[DomainDataset] = ()  # if any: each is learned after the stages, then asked
    is_audited: bool = False
    is_saved: bool = False

    @cached_property
    def job(self) -> Job:
        method, is_users = self.method, isinstance(self.method, AdaptedMethod)
        sides = [
            [domain if is_users else replace(domain, visits=None) for domain in side]
            for side in (self.stages, [domain.blinded() for domain in self.asked], self.endings)
        ]
        data = [[[d.digest, d.visits and d.visits.full_digest()] for d in side] for side in sides]
        units = {kind: array.tolist() for kind, array in self.layout.units.items()}
        code = modelling_digest(method.estimator.partition(":")[0])
        return Job.of(
            _run,
            replace(self, stages=sides[0], asked=sides[1], endings=sides[2]),
            store=self.store,
            area="sequential",
            inputs=[
                data,
                list(units.items()),
                method.identity(),
                code,
                self.seed,
                self.is_audited,
                self.is_saved,
            ],
            cost=sum(map(len, [*self.stages, *self.endings])) * (100 if method.is_large else 1),
            uses_gpu=method.is_large,
        )

    def outputs(self, name: str) -> list[np.ndarray]:
        """For each asked domain, an array (stages or endings, visits).

        The names are `log_odds` and `uncertainty`. An audit adds `leverage`, and `step_log_odds`
        and `step_leverage` from the difference between two successive models.
        """
        ends = np.cumsum([len(domain) for domain in self.asked])[:-1]
        return np.split(self.job.read("outputs")[name], ends, axis=1)

    @property
    def needs_old_data(self) -> bool:
        return bool(self.job.read("classifier")["needs_old_data"])


def _run(context: Context, run: SequentialRun) -> Parts:
    method, outputs = run.method, []
    classifier = method.build(run.seed, context)
    with (
        method.user_method.running(context, run.seed)
        if isinstance(method, AdaptedMethod)
        else nullcontext()
    ):
        classifier.start(run.layout)
        for domain in run.stages:
            if run.endings:
                classifier.partial_fit(domain)
            else:
                outputs.append(_learn_and_answer(classifier, domain, run))
            context.still_working()
        outputs += [_learn_and_answer(deepcopy(classifier), ending, run) for ending in run.endings]
    return {
        "outputs": {name: np.stack([stage[name] for stage in outputs]) for name in outputs[0]},
        "classifier": {"needs_old_data": np.array(classifier.needs_old_data)},
        "learner": classifier.tensors() if run.is_saved else {},
    }


def _learn_and_answer(
    classifier: SequentialClassifier, new: DomainDataset, run: SequentialRun
) -> Tensors:
    before = deepcopy(classifier) if run.is_audited and classifier.n_domains_ else None
    classifier.partial_fit(new)
    answers = []
    for domain in run.asked:
        answer = classifier.outputs(domain)._asdict()
        if run.is_audited:
            answer["leverage"] = classifier.membership_scores(domain).leverage
            answer["step_log_odds"], answer["step_leverage"] = classifier.membership_scores(
                domain, before
            )
        answers.append(answer)
    return {name: np.concatenate([answer[name] for answer in answers]) for name in answers[0]}
