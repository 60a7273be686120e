"""The one training loop of every sequential method that is a network."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from evimood.errors import EvimoodError
from evimood.evaluation.model_files import Tensors
from evimood.evaluation.sequential.methods import TOP_LAYERS, Method
from evimood.evaluation.sequential.remedies import Remedy, Step, remedy_for
from evimood.evaluation.sequential.samples import Sample
from evimood.networks.dirichlet import Classifier, probabilities
from evimood.runtime.devices import torch_device
from evimood.runtime.worker import Context
from evimood.statistics.metrics import balancing_weights

_FAMILIES = {"dil-mdd": "softmax", "dann": "softmax", "daln": "softmax", "mme": "cosine"}
_MBERT_PACE = 0.02  # of the classifier's learning rate


@dataclass(frozen=True)
class NetworkLearner:
    method: Method
    classifier: Classifier
    remedy: Remedy  # against forgetting, with whatever it keeps
    seed: int
    context: Context
    stage: int = 0

    @classmethod
    def untrained(
        cls, method: Method, blocks: list[slice], seed: int, context: Context | None = None
    ) -> "NetworkLearner":
        context = context or Context(weights=Path())
        # The classifier is too small to gain from more threads, or from a GPU.
        device = torch_device(context.device if method.name == TOP_LAYERS else "cpu", threads=1)
        torch.manual_seed(seed)
        family, width = _FAMILIES.get(method.base, "evidential"), method.settings.classifier.width
        classifier = Classifier(blocks[-1].stop, width, family)
        if method.name == TOP_LAYERS:
            from evimood.evaluation.sequential.top_layers import TopLayers

            classifier.front = TopLayers(context.weights, method.settings.top_layers, device)
        return cls(method, classifier.to(device), remedy_for(method), seed, context)

    def learned(self, sample: Sample) -> "NetworkLearner":
        torch.manual_seed(self.seed * 1000 + self.stage)
        classifier, remedy = deepcopy((self.classifier, self.remedy))
        if self.method.name == "pooled" and self.stage:
            classifier.restart()
        domains = [*remedy.rehearsed(sample), (sample, 1.0)]
        self._optimise(classifier, remedy, domains)
        remedy.remember(classifier, self._inputs(sample), sample)
        return replace(self, classifier=classifier, remedy=remedy, stage=self.stage + 1)

    @torch.no_grad()
    def predict(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        _, alpha = self.classifier(self._inputs(sample))
        log_odds = alpha[:, 1].log() - alpha[:, 0].log()
        return log_odds.cpu().numpy(), self.classifier.uncertainty(alpha).cpu().numpy()

    @torch.no_grad()
    def exposure(
        self, sample: Sample, before: "NetworkLearner | None"
    ) -> tuple[np.ndarray, np.ndarray]:
        """A gradient of the first layer is a mix of the training rows, so its span holds them."""
        log_odds, weights = self.predict(sample)[0], self.classifier.first_weights
        if before and before.stage:
            log_odds = log_odds - before.predict(sample)[0]
            weights = weights - before.classifier.first_weights
        rows = torch.from_numpy(np.nan_to_num(sample.rows))
        span = torch.linalg.qr(weights.T.cpu()).Q
        share = (rows @ span).norm(dim=1) / rows.norm(dim=1).clamp(min=1e-12)
        kept = self.remedy.nearness(rows)
        return log_odds, (share if kept is None else kept).numpy()

    def tensors(self) -> Tensors:
        weights = {name: own.cpu().numpy() for name, own in self.classifier.state_dict().items()}
        return weights | {"stage": np.array(self.stage)}

    def restored(self, tensors: Tensors) -> "NetworkLearner":
        classifier = deepcopy(self.classifier)
        weights = {name: torch.tensor(tensors[name]) for name in classifier.state_dict()}
        first = weights["features.0.weight"]  # a modality added since then keeps its fresh columns
        fresh = classifier.state_dict()["features.0.weight"][:, first.shape[1] :]
        classifier.load_state_dict(weights | {"features.0.weight": torch.cat([first, fresh], 1)})
        return replace(self, classifier=classifier, stage=int(tensors["stage"]))

    def _inputs(self, sample: Sample) -> Any:
        if self.method.name == TOP_LAYERS:
            return self.classifier.front.inputs(sample, self.context.still_working)  # type: ignore[operator]
        return torch.from_numpy(np.nan_to_num(sample.rows))  # a missing modality drives no unit

    def _optimise(
        self, classifier: Classifier, remedy: Remedy, domains: list[tuple[Sample, float]]
    ) -> None:
        """Each domain, and each class within it, weighs the same."""
        options, device = self.method.settings.classifier, classifier.evidence.weight.device
        together = Sample.joined([sample for sample, _ in domains])
        inputs, labels = self._inputs(together), torch.from_numpy(together.labels).to(device)
        each = np.concatenate([share * balancing_weights(own.labels) for own, share in domains])
        weights = torch.tensor(each / each.mean(), dtype=torch.float32, device=device)
        is_new = torch.arange(len(labels)) >= len(labels) - len(domains[-1][0])
        rate = options.learning_rate * self.method.pace
        extra = remedy.begin(classifier, inputs, labels, is_first=not self.stage)
        head = [*classifier.features.parameters(), *classifier.evidence.parameters(), *extra]
        groups: list[dict[str, Any]] = [
            {"params": head},
            {"params": list(classifier.front.parameters()), "lr": rate * _MBERT_PACE},
        ]
        optimiser = torch.optim.Adam([own for own in groups if own["params"]], rate, fused=True)
        for epoch in range(options.epochs):
            if self.stage:
                remedy.before_epoch(classifier, inputs, labels)
            annealing = min(1, epoch / options.annealing_epochs)
            for rows in torch.randperm(len(labels)).split(options.batch_size):
                features, alpha = classifier(inputs[rows])
                loss: Tensor = (
                    weights[rows] * classifier.loss(alpha, labels[rows], annealing)
                ).mean()
                if self.stage:
                    step = Step(
                        rows, features, probabilities(alpha), is_new[rows], epoch / options.epochs
                    )
                    loss = loss + remedy.penalty(classifier, step)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                self.context.still_working()
            if not loss.isfinite():
                raise EvimoodError(
                    f"The loss of {self.method.name} stopped being a number. "
                    "Lower sequential.classifier.learning_rate."
                )
