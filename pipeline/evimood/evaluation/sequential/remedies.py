"""What each network method does about earlier domains: rows to rehearse, or a term in the loss."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from evimood.evaluation.sequential.methods import Method
from evimood.evaluation.sequential.samples import Sample
from evimood.networks.adaptation import entropy, nuclear_discrepancy, reversed_gradient
from evimood.networks.alignment import kullback_leibler, partition, squared_mmd
from evimood.networks.dirichlet import Classifier, probabilities

_EWC_WEIGHT, _MME_WEIGHT = 1000.0, 0.1


@dataclass(frozen=True)
class Step:
    rows: Tensor  # positions among the stage's rows
    features: Tensor
    chances: Tensor
    is_new: Tensor  # from the domain being learned
    progress: float


class Remedy:
    """This one does nothing, which is fine-tuning. `penalty` applies from the second domain on."""

    def __init__(self, method: Method) -> None:
        self.settings, self.strength = method.settings, method.strength

    def rehearsed(self, new: Sample) -> list[tuple[Sample, float]]:
        """Rows that stand for each earlier domain, and its weight beside the new one."""
        return []

    def begin(self, classifier: Classifier, inputs: Any, labels: Tensor, is_first: bool) -> list:
        """Returns any further parameters to train."""
        return []

    def before_epoch(self, classifier: Classifier, inputs: Any, labels: Tensor) -> None:
        pass

    def penalty(self, classifier: Classifier, step: Step) -> Tensor | float:
        return 0.0

    def remember(self, classifier: Classifier, inputs: Any, sample: Sample) -> None:
        pass

    def nearness(self, rows: Tensor) -> Tensor | None:
        """To what it keeps beside the network, if that gives members away more readily."""
        return None


class _Distillation(Remedy):
    """LwF: on the new rows, stay near what the last model said."""

    @torch.no_grad()
    def begin(self, classifier: Classifier, inputs: Any, labels: Tensor, is_first: bool) -> list:
        if not is_first:
            self.previous = classifier(inputs)[1]
        return []

    def penalty(self, classifier: Classifier, step: Step) -> Tensor:
        before = probabilities(self.previous[step.rows])
        return 2 * self.strength * kullback_leibler(before, step.chances).mean()

    def remember(self, classifier: Classifier, inputs: Any, sample: Sample) -> None:
        self.previous = torch.zeros(0)


class _Alignment(_Distillation):
    """UDIL-DD. DIL-MDD is the same on a softmax classifier, with no filter on uncertainty."""

    @torch.no_grad()
    def before_epoch(self, classifier: Classifier, inputs: Any, labels: Tensor) -> None:
        settings = self.settings.alignment
        if classifier.family != "evidential":
            settings = settings.model_copy(update={"certain_share": 1})
        self.sides = partition(classifier(inputs)[1], self.previous, labels, settings)

    def penalty(self, classifier: Classifier, step: Step) -> Tensor:
        similar, dissimilar = (step.features[side[step.rows]] for side in self.sides)
        return self.settings.alignment.weight * self.strength * squared_mmd(similar, dissimilar)


class _Consolidation(Remedy):
    """EWC, with the summed diagonal Fisher information of the earlier domains."""

    fisher: list[Tensor] | None = None

    def penalty(self, classifier: Classifier, step: Step) -> Tensor | float:
        terms = zip(self.fisher or [], classifier.parameters(), self.anchors, strict=True)
        total = sum((fisher * (now - then).square()).sum() for fisher, now, then in terms)
        return _EWC_WEIGHT * self.strength * total / 2

    def remember(self, classifier: Classifier, inputs: Tensor, sample: Sample) -> None:
        new = classifier.fisher_information(inputs, torch.from_numpy(sample.labels))
        self.fisher = list(map(torch.add, self.fisher, new)) if self.fisher else new
        self.anchors = [parameter.detach().clone() for parameter in classifier.parameters()]


class _Pooling(Remedy):
    kept: tuple[Sample, ...] = ()

    def rehearsed(self, new: Sample) -> list[tuple[Sample, float]]:
        return [(sample, 1.0) for sample in self.kept]

    def remember(self, classifier: Classifier, inputs: Any, sample: Sample) -> None:
        self.kept = (*self.kept, sample)


class _Replay(_Pooling):
    """Keeps the rows whose own label gets more than the mean confidence."""

    def rehearsed(self, new: Sample) -> list[tuple[Sample, float]]:
        return [(sample, self.strength) for sample in self.kept]

    @torch.no_grad()
    def remember(self, classifier: Classifier, inputs: Any, sample: Sample) -> None:
        confidence = probabilities(classifier(inputs)[1]).numpy()[range(len(sample)), sample.labels]
        self.kept = (*self.kept, sample[confidence >= min(confidence.mean(), confidence.max())])

    def nearness(self, rows: Tensor) -> Tensor:
        kept = torch.from_numpy(np.nan_to_num(Sample.joined(self.kept).rows))
        return -torch.cdist(rows, kept).min(dim=1).values


class _GenerativeReplay(Remedy):
    """Draws rows from each earlier class's mean and deviations."""

    moments: tuple[np.ndarray, ...] = ()  # for each domain: (mean or deviation, class, column)

    def rehearsed(self, new: Sample) -> list[tuple[Sample, float]]:
        labels = np.arange(len(new)) % 2
        drawn = (
            own[0, labels] + own[1, labels] * torch.randn(new.rows.shape).numpy()
            for own in self.moments
        )
        return [(replace(new, rows=rows, labels=labels), self.strength) for rows in drawn]

    def remember(self, classifier: Classifier, inputs: Tensor, sample: Sample) -> None:
        classes = [inputs.numpy()[sample.labels == label] for label in (0, 1)]
        own = np.array(
            [[rows.mean(axis=0) for rows in classes], [rows.std(axis=0) for rows in classes]]
        )
        self.moments = (*self.moments, own)

    def nearness(self, rows: Tensor) -> Tensor:
        means = torch.from_numpy(np.concatenate([own[0] for own in self.moments]))
        return -torch.cdist(rows, means).min(dim=1).values


class _Dann(_Pooling):
    def begin(self, classifier: Classifier, inputs: Any, labels: Tensor, is_first: bool) -> list:
        width = self.settings.classifier.width
        self.critic = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))
        return [] if is_first else list(self.critic.parameters())

    def penalty(self, classifier: Classifier, step: Step) -> Tensor:
        guess = self.critic(reversed_gradient(step.features, self.strength * _ramp(step.progress)))
        return binary_cross_entropy_with_logits(guess[:, 0], step.is_new.float())


class _Mme(_Pooling):
    def penalty(self, classifier: Classifier, step: Step) -> Tensor | float:
        if not step.is_new.any():
            return 0.0
        chances = classifier.alpha(reversed_gradient(step.features[step.is_new], 1))
        return -_MME_WEIGHT * self.strength * entropy(chances).mean()


class _Daln(_Pooling):
    def penalty(self, classifier: Classifier, step: Step) -> Tensor:
        chances = classifier.alpha(reversed_gradient(step.features, _ramp(step.progress)))
        return -self.strength * nuclear_discrepancy(chances[~step.is_new], chances[step.is_new])


def _ramp(progress: float) -> float:
    return 2 / (1 + math.exp(-10 * progress)) - 1


_REMEDIES = {
    "fine-tune": Remedy,
    "udil-dd": _Alignment,
    "dil-mdd": _Alignment,
    "lwf": _Distillation,
    "ewc": _Consolidation,
    "pooled": _Pooling,
    "replay": _Replay,
    "generative-replay": _GenerativeReplay,
    "dann": _Dann,
    "mme": _Mme,
    "daln": _Daln,
}


def remedy_for(method: Method) -> Remedy:
    return _REMEDIES[method.base](method)
