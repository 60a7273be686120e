"""Fitting an `EviDepRegressor` as a cached job."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evimood.datasets.visits import VisitDataset
from evimood.estimators.model_files import Parts, Tensors
from evimood.estimators.severity.evidep import EviDepRegressor
from evimood.estimators.severity.out_of_distribution import Screening
from evimood.evaluation.jobs import Job
from evimood.evaluation.severity.encoder_jobs import EncoderFit
from evimood.runtime.store import Store
from evimood.runtime.worker import Context

_NOT_IN_THE_KEY = ("coverage", "inner_folds", "device")


@dataclass(frozen=True)
class NetworkFit:
    store: Store
    estimator: EviDepRegressor
    train: VisitDataset
    validation: VisitDataset  # chooses the checkpoint
    test: VisitDataset  # blinded
    screening: Screening  # of `test`
    encoder: EncoderFit | None = None

    @cached_property
    def job(self) -> Job:
        """Its parts are `network`, `history`, and the outputs of `validation` and `test`.

        `screened` has those of `test` again, without the modalities that the screening drops.
        """
        settings, sides = self.estimator.settings, (self.train, self.validation, self.test)
        arguments = {
            k: v for k, v in self.estimator.get_params().items() if k not in _NOT_IN_THE_KEY
        }
        encoder_key = self.encoder and self.encoder.job.entry.stem
        dropped = {kind: visits.tolist() for kind, visits in self.screening.dropped.items()}
        return Job.of(
            _fit_network,
            self.estimator,
            *self.sides,
            self.screening,
            store=self.store,
            area="evidep",
            inputs=[[side.digest() for side in sides], arguments, encoder_key, dropped],
            cost=settings.updates_for(len(self.train))
            * len(self.train.kinds)
            * settings.network.width,
            uses_gpu=True,
        )

    @property
    def sides(self) -> list[VisitDataset]:
        """The training, validation and test visits, as the network sees them."""
        return self.encoder.encoded if self.encoder else [self.train, self.validation, self.test]

    @property
    def tensors(self) -> Tensors:
        return self.job.read("network") | (self.encoder.job.read("weights") if self.encoder else {})


def _fit_network(
    context: Context,
    estimator: EviDepRegressor,
    train: VisitDataset,
    validation: VisitDataset,
    test: VisitDataset,
    screening: Screening,
) -> Parts:
    fitted = EviDepRegressor(**estimator.get_params() | {"device": context.device})
    fitted.fit(train, validation=validation)
    outputs = fitted.outputs(test) if len(test) else {}
    screened = {name: values.copy() for name, values in outputs.items()}
    if (has_dropped := screening.has_dropped).any():
        for name, values in fitted.outputs(screening.applied_to(test)[has_dropped]).items():
            screened[name][has_dropped] = values
    return {
        "network": fitted.network_.tensors(),
        "history": {"curve": fitted.curve_, "best": np.array(fitted.best_checkpoint_)},
        "validation": fitted.validation_outputs_,
        "test": outputs,
        "screened": screened,
    }
