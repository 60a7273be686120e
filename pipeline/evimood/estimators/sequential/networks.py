"""UDIL-DD, and the one training loop of every sequential method that is a network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
import torch

from evimood.datasets.domains import DomainDataset
from evimood.errors import EvimoodError
from evimood.estimators.conventions import Options, checked_settings
from evimood.estimators.model_files import Tensors
from evimood.estimators.monitoring import current_monitor
from evimood.estimators.repeatable import repeatable
from evimood.estimators.sequential.base import MembershipScores, Outputs, SequentialClassifier
from evimood.estimators.sequential.inputs import LabelledRows
from evimood.estimators.sequential.strategies import Alignment, ContinualStrategy, Inputs, Step
from evimood.networks.dirichlet import Classifier, probabilities
from evimood.runtime.weights import MBERT, weights_folder
from evimood.settings.sequential import SequentialSettings
from evimood.statistics.metrics import balancing_weights

_FIRST_LAYER = "features.0.weight"
_FRONT_RATE_SHARE = 0.02  # of the classifier's learning rate, for the text encoder's layers


class NetworkClassifier(SequentialClassifier):
    """A small network, with a strategy against forgetting."""

    top_layers: int = 0
    encoder: str = MBERT.folder
    weights: Path | None = None
    device: str = "cpu"  # it is too small to gain from a GPU

    def __init__(
        self,
        strategy: type[ContinualStrategy] = ContinualStrategy,
        classifier: Options = None,
        alignment: Options = None,
        strength: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.strategy, self.classifier, self.alignment = strategy, classifier, alignment
        self.strength, self.random_state = strength, random_state

    @property
    def needs_old_data(self) -> bool:
        return self.strategy.keeps_data

    @torch.no_grad()
    def membership_scores(
        self, domain: DomainDataset, before: Self | None = None
    ) -> MembershipScores:
        """A gradient of the first layer is a mix of the training rows, so its span holds them."""
        log_odds, weights = self._outputs(domain).log_odds, self.network_.first_weights
        if before:
            log_odds = log_odds - before._outputs(domain).log_odds
            weights = weights - before.network_.first_weights
        rows = torch.from_numpy(np.nan_to_num(self.layout_.apply(domain).rows))
        with repeatable("cpu"):
            leverage = self.strategy_.memory_leverage(rows)
            if leverage is None:
                span = torch.linalg.qr(weights.T.cpu()).Q
                leverage = (rows @ span).norm(dim=1) / rows.norm(dim=1).clamp(min=1e-12)
        return MembershipScores(log_odds, leverage.numpy())

    def tensors(self) -> Tensors:
        weights = {name: value.cpu().numpy() for name, value in self.network_.state_dict().items()}
        return weights | {"stage": np.array(self.n_domains_)}

    def restore(self, tensors: Tensors) -> None:
        weights = {name: torch.tensor(array) for name, array in tensors.items() if name != "stage"}
        self.network_, self.n_domains_ = self._network(weights), int(tensors["stage"])

    def _reset(self) -> None:
        self.settings_ = checked_settings(
            SequentialSettings,
            classifier=self.classifier,
            alignment=self.alignment,
            top_layers=self.top_layers,
        )
        self.strategy_ = self.strategy(self.settings_, self.strength)

    def _learn(self, domain: DomainDataset) -> None:
        if not self.n_domains_:
            self.network_ = self._network()
        elif self.network_.first_weights.shape[1] < self.layout_.width:
            self.network_ = self._network(self.network_.state_dict())
        new = self.layout_.apply(domain)
        with repeatable(self.device, self.random_state * 1000 + self.n_domains_):
            if self.strategy.restarts and self.n_domains_:
                self.network_.reset_parameters()
            self._optimise([*self.strategy_.rehearsed(new), (new, 1.0)])
            self.strategy_.remember(self.network_, self._inputs(new), new)

    @torch.no_grad()
    def _outputs(self, domain: DomainDataset) -> Outputs:
        with repeatable(self.device):
            _, alpha = self.network_(self._inputs(self.layout_.apply(domain)))
        log_odds = alpha[:, 1].log() - alpha[:, 0].log()
        return Outputs(log_odds.cpu().numpy(), self.network_.uncertainty(alpha).cpu().numpy())

    def _network(self, learned: Mapping[str, torch.Tensor] | None = None) -> Classifier:
        """A modality that was added since the weights were `learned` gets fresh columns."""
        with repeatable(self.device, self.random_state) as device:
            network = Classifier(
                self.layout_.width, self.settings_.classifier.width, self.strategy.family
            )
            if self.top_layers:
                from evimood.estimators.sequential.top_layers import TopLayers

                folder = weights_folder(self.weights) / self.encoder
                network.front = TopLayers(folder, self.top_layers, device)
        network.to(device)
        if learned:
            first = learned[_FIRST_LAYER].to(device)
            fresh = network.state_dict()[_FIRST_LAYER][:, first.shape[1] :]
            network.load_state_dict({**learned, _FIRST_LAYER: torch.cat([first, fresh], 1)})
        return network

    def _inputs(self, domain: LabelledRows) -> Inputs:
        if self.top_layers:
            return self.network_.front.inputs(domain.tokens)  # type: ignore[operator]
        rows = np.nan_to_num(domain.rows)  # a missing modality drives no unit
        return torch.from_numpy(rows).to(self.network_.first_weights.device)

    def _optimise(self, domains: list[tuple[LabelledRows, float]]) -> None:
        """Each domain, and each class within it, weighs the same."""
        network, strategy, options = self.network_, self.strategy_, self.settings_.classifier
        together, device = (
            LabelledRows.joined([d for d, _ in domains]),
            network.first_weights.device,
        )
        inputs, labels = self._inputs(together), torch.from_numpy(together.labels).to(device)
        balance = np.concatenate([share * balancing_weights(d.labels) for d, share in domains])
        weights = torch.tensor(balance / balance.mean(), dtype=torch.float32, device=device)
        is_new = torch.arange(len(labels)) >= len(labels) - len(domains[-1][0])
        extra = strategy.begin(network, inputs, labels, is_first=not self.n_domains_)
        head = [*network.features.parameters(), *network.evidence.parameters(), *extra]
        optimiser = torch.optim.Adam(head, options.learning_rate, fused=True)
        if front := list(network.front.parameters()):
            optimiser.add_param_group(
                {"params": front, "lr": options.learning_rate * _FRONT_RATE_SHARE}
            )
        for epoch in range(options.epochs):
            if self.n_domains_:
                strategy.before_epoch(network, inputs, labels)
            annealing = min(1, epoch / options.annealing_epochs)
            for rows in torch.randperm(len(labels)).split(options.batch_size):
                features, alpha = network(inputs[rows])
                loss = (weights[rows] * network.loss(alpha, labels[rows], annealing)).mean()
                if self.n_domains_:
                    step = Step(
                        rows, features, probabilities(alpha), is_new[rows], epoch / options.epochs
                    )
                    loss = loss + strategy.penalty(network, step)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                current_monitor().report()
            if not loss.isfinite():
                raise EvimoodError(
                    "A sequential network's loss stopped being a number. Lower "
                    "sequential.classifier.learning_rate."
                )


class UDILDDClassifier(NetworkClassifier):
    """UDIL-DD, which learns one corpus after another and keeps nothing but a network.

    Parameters
    ----------
    classifier, alignment
        Any keys of those sections of `sequential` in params.yaml. The rest keep their defaults.
    strength
        Multiplies the weight of the alignment loss. A study tunes it, with the learning rate.
    random_state
        With the same one, a fit repeats exactly.

    Examples
    --------
    >>> site_a, site_b, site_c = visits[:15], visits[15:30], visits[30:]
    >>> model = evimood.UDILDDClassifier().partial_fit(site_a).partial_fit(site_b)
    >>> model.predict_proba(site_c).shape, model.predict_uncertainty(site_c).shape
    ((10, 2), (10,))
    """

    def __init__(
        self,
        classifier: Options = None,
        alignment: Options = None,
        strength: float = 1.0,
        random_state: int = 0,
    ) -> None:
        super().__init__(Alignment, classifier, alignment, strength, random_state)


class TopLayersClassifier(NetworkClassifier):
    """UDIL-DD that also trains the `top_layers` of the text encoder in `weights / encoder`."""

    def __init__(
        self,
        top_layers: int = 1,
        encoder: str = MBERT.folder,
        weights: Path | None = None,
        device: str = "auto",
        classifier: Options = None,
        alignment: Options = None,
        strength: float = 1.0,
        random_state: int = 0,
    ) -> None:
        super().__init__(Alignment, classifier, alignment, strength, random_state)
        self.top_layers, self.encoder = top_layers, encoder
        self.weights, self.device = weights, device
