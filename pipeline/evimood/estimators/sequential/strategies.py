"""Continual-learning strategies for a network: rows to rehearse, or a term in the loss."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from evimood.estimators.sequential.inputs import LabelledRows
from evimood.networks.adaptation import entropy, nuclear_discrepancy, reversed_gradient
from evimood.networks.alignment import kullback_leibler, partition, squared_mmd
from evimood.networks.dirichlet import Classifier, probabilities
from evimood.settings.base import changed
from evimood.settings.sequential import SequentialSettings

Inputs = Tensor | np.ndarray  # rows, or what a trainable front takes

_EWC_WEIGHT, _MME_WEIGHT = 1000.0, 0.1


@dataclass(frozen=True)
class Step:
    rows: Tensor  # positions among the stage's rows
    features: Tensor
    probabilities: Tensor
    is_new: Tensor  # from the domain being learned
    progress: float


class ContinualStrategy:
    """This one does nothing, which is fine-tuning. `penalty` applies from the second domain on."""

    family = "evidential"  # of the classifier's head
    restarts = False  # whether each domain starts from fresh weights
    keeps_data = False

    def __init__(self, settings: SequentialSettings, strength: float) -> None:
        """`strength` multiplies its term against forgetting."""
        self.settings, self.strength = settings, strength

    def rehearsed(self, new: LabelledRows) -> list[tuple[LabelledRows, float]]:
        """Rows that stand for each earlier domain, and its weight beside the new one."""
        return []

    def begin(
        self, classifier: Classifier, inputs: Inputs, labels: Tensor, is_first: bool
    ) -> list[nn.Parameter]:
        """Returns any further parameters to train."""
        return []

    def before_epoch(self, classifier: Classifier, inputs: Inputs, labels: Tensor) -> None:
        pass

    def penalty(self, classifier: Classifier, step: Step) -> Tensor | float:
        return 0.0

    def remember(self, classifier: Classifier, inputs: Inputs, domain: LabelledRows) -> None:
        pass

    def memory_leverage(self, rows: Tensor) -> Tensor | None:
        """Nearness to what it keeps beside the network, if that gives members away more readily."""
        return None


class LwF(ContinualStrategy):
    """LwF: on the new rows, stay near what the last model said."""

    @torch.no_grad()
    def begin(
        self, classifier: Classifier, inputs: Inputs, labels: Tensor, is_first: bool
    ) -> list[nn.Parameter]:
        if not is_first:
            self.previous = classifier(inputs)[1]
        return []

    def penalty(self, classifier: Classifier, step: Step) -> Tensor:
        before = probabilities(self.previous[step.rows])
        return 2 * self.strength * kullback_leibler(before, step.probabilities).mean()

    def remember(self, classifier: Classifier, inputs: Inputs, domain: LabelledRows) -> None:
        self.previous = torch.zeros(0)


class Alignment(LwF):
    """UDIL-DD: aligns the new rows that the last model sees alike with those that it does not."""

    @torch.no_grad()
    def before_epoch(self, classifier: Classifier, inputs: Inputs, labels: Tensor) -> None:
        self.sides = partition(
            classifier(inputs)[1], self.previous, labels, self.settings.alignment
        )

    def penalty(self, classifier: Classifier, step: Step) -> Tensor:
        similar, dissimilar = (step.features[side[step.rows]] for side in self.sides)
        return self.settings.alignment.weight * self.strength * squared_mmd(similar, dissimilar)


class SoftmaxAlignment(Alignment):
    """DIL-MDD: the same on a softmax classifier, which has no uncertainty to filter by."""

    family = "softmax"

    def __init__(self, settings: SequentialSettings, strength: float) -> None:
        super().__init__(changed(settings, {"alignment.certain_share": 1}), strength)


class EWC(ContinualStrategy):
    """EWC, with the summed diagonal Fisher information of the earlier domains."""

    fisher: list[Tensor] | None = None

    def penalty(self, classifier: Classifier, step: Step) -> Tensor | float:
        terms = zip(self.fisher or [], classifier.parameters(), self.anchors, strict=True)
        total = sum((fisher * (now - then).square()).sum() for fisher, now, then in terms)
        return _EWC_WEIGHT * self.strength * total / 2

    def remember(self, classifier: Classifier, inputs: Inputs, domain: LabelledRows) -> None:
        new = classifier.fisher_information(
            torch.as_tensor(inputs), torch.from_numpy(domain.labels)
        )
        self.fisher = list(map(torch.add, self.fisher, new, strict=True)) if self.fisher else new
        self.anchors = [parameter.detach().clone() for parameter in classifier.parameters()]


class Rehearsal(ContinualStrategy):
    """Keeps every earlier row."""

    keeps_data = True
    kept: tuple[LabelledRows, ...] = ()

    def rehearsed(self, new: LabelledRows) -> list[tuple[LabelledRows, float]]:
        return [(domain, 1.0) for domain in self.kept]

    def remember(self, classifier: Classifier, inputs: Inputs, domain: LabelledRows) -> None:
        self.kept = (*self.kept, domain)


class Pooling(Rehearsal):
    """Trains afresh on all the data so far."""

    restarts = True


class Replay(Rehearsal):
    """Keeps the rows whose true label gets more than the mean confidence."""

    def rehearsed(self, new: LabelledRows) -> list[tuple[LabelledRows, float]]:
        return [(domain, self.strength) for domain in self.kept]

    @torch.no_grad()
    def remember(self, classifier: Classifier, inputs: Inputs, domain: LabelledRows) -> None:
        confidence = probabilities(classifier(inputs)[1]).numpy()[range(len(domain)), domain.labels]
        self.kept = (*self.kept, domain[confidence >= min(confidence.mean(), confidence.max())])

    def memory_leverage(self, rows: Tensor) -> Tensor:
        kept = torch.from_numpy(np.nan_to_num(LabelledRows.joined(self.kept).rows))
        return -torch.cdist(rows, kept).min(dim=1).values


class GenerativeReplay(ContinualStrategy):
    """Draws rows from each earlier class's means and standard deviations."""

    moments: tuple[np.ndarray, ...] = ()  # for each domain: (mean or sd, class, column)

    def rehearsed(self, new: LabelledRows) -> list[tuple[LabelledRows, float]]:
        labels = np.arange(len(new)) % 2
        drawn = (
            means[labels] + sds[labels] * torch.randn(new.rows.shape).numpy()
            for means, sds in self.moments
        )
        return [(replace(new, rows=rows, labels=labels), self.strength) for rows in drawn]

    def remember(self, classifier: Classifier, inputs: Inputs, domain: LabelledRows) -> None:
        classes = [np.asarray(inputs)[domain.labels == label] for label in (0, 1)]
        moments = np.array(
            [[rows.mean(axis=0) for rows in classes], [rows.std(axis=0) for rows in classes]]
        )
        self.moments = (*self.moments, moments)

    def memory_leverage(self, rows: Tensor) -> Tensor:
        means = torch.from_numpy(np.concatenate([means for means, _ in self.moments]))
        return -torch.cdist(rows, means).min(dim=1).values


class DANN(Rehearsal):
    family = "softmax"

    def begin(
        self, classifier: Classifier, inputs: Inputs, labels: Tensor, is_first: bool
    ) -> list[nn.Parameter]:
        width = self.settings.classifier.width
        self.critic = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1))
        return [] if is_first else list(self.critic.parameters())

    def penalty(self, classifier: Classifier, step: Step) -> Tensor:
        guess = self.critic(reversed_gradient(step.features, self.strength * _ramp(step.progress)))
        return binary_cross_entropy_with_logits(guess[:, 0], step.is_new.float())


class MME(Rehearsal):
    family = "cosine"

    def penalty(self, classifier: Classifier, step: Step) -> Tensor | float:
        if not step.is_new.any():
            return 0.0
        predicted = classifier.alpha(reversed_gradient(step.features[step.is_new], 1))
        return -_MME_WEIGHT * self.strength * entropy(predicted).mean()


class DALN(Rehearsal):
    family = "softmax"

    def penalty(self, classifier: Classifier, step: Step) -> Tensor:
        predicted = classifier.alpha(reversed_gradient(step.features, _ramp(step.progress)))
        return -self.strength * nuclear_discrepancy(predicted[~step.is_new], predicted[step.is_new])


def _ramp(progress: float) -> float:
    return 2 / (1 + math.exp(-10 * progress)) - 1
