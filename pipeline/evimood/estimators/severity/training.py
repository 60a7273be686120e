"""Training one EviDep network."""

import io
import time
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch

from evimood.datasets.timelines import Timeline
from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.estimators.model_files import Tensors
from evimood.estimators.monitoring import current_monitor
from evimood.estimators.repeatable import seed_generators
from evimood.estimators.severity.network import Network
from evimood.estimators.severity.scaling import fit_scalers
from evimood.estimators.severity.segments import collate, training_draws
from evimood.networks.evidep import Batch
from evimood.networks.evidep_loss import total_loss
from evimood.networks.heads import head_loss
from evimood.settings.severity import SeveritySettings
from evimood.statistics.model_selection import best_candidate

_CHECKPOINTS = 10
_LARGEST_GRADIENT = 1.0
_MOST_BYTES_HELD = 2**29  # of scaled features; more than that is read as it is needed
_SAVE_EVERY_SECONDS = 60


@dataclass
class History:
    """An item for each checkpoint, from the untrained network on."""

    curve: list[list[float]] = field(default_factory=list)
    losses: list[torch.Tensor] = field(default_factory=list)  # of each validation visit
    outputs: list[dict[str, torch.Tensor]] = field(default_factory=list)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)

    def best_checkpoint(self, subjects: np.ndarray) -> tuple[int, np.ndarray]:
        return best_candidate(torch.stack(self.losses, dim=1).numpy(), subjects)


class Trainer:
    def __init__(
        self,
        train: VisitDataset,
        validation: VisitDataset,
        settings: SeveritySettings,
        seed: int,
        device: torch.device,
    ) -> None:
        self._train, self._validation, self._settings, self._seed = (
            train,
            validation,
            settings,
            seed,
        )
        scalers = fit_scalers(train, settings)
        moments = np.array([train.y.mean(), train.y.std() or 1])
        self.network = Network(scalers, moments, settings, device)
        self.history = History()
        self._parameters = list(self.network.module.parameters())
        self._optimiser = torch.optim.Adam(
            self._parameters, settings.training.learning_rate, fused=True
        )
        self._bytes_held = 0
        self._train_timelines = list(map(self._scaled, train.timelines()))
        self._validation_timelines = list(map(self._scaled, validation.timelines()))

    def run(self) -> tuple[int, Tensors]:
        """The best checkpoint, which the network is left at, and the validation visits' outputs.

        Each visit's outputs come from the checkpoint that the other subjects would have chosen.
        """
        self._optimise()
        history = self.history
        best, by_others = history.best_checkpoint(self._validation.groups)
        self.network.module.load_state_dict(history.best_weights)
        stacked = {
            name: torch.stack([outputs[name] for outputs in history.outputs]).numpy()
            for name in history.outputs[0]
        }
        if "scale" in stacked:
            usual = np.median(stacked["scale"], axis=1, keepdims=True)
            self.network.usual_scale, stacked["uncertainty"] = usual[best], stacked["scale"] / usual
        visits = np.arange(len(self._validation))
        return best, {name: values[by_others, visits] for name, values in stacked.items()}

    def _scaled(self, timeline: Timeline) -> Timeline:
        widths = self.network.widths
        for kind, stream in timeline.streams.items():
            self._bytes_held += 4 * len(stream.steps) * widths.get(kind, 0)
        return self.network.scaled(timeline, lazily=self._bytes_held > _MOST_BYTES_HELD)

    def _optimise(self) -> None:
        network, settings, scores = self.network, self._settings, self._train.y
        targets = torch.tensor(network.standardised(scores), dtype=torch.float32).to(network.device)
        updates, monitor = settings.updates_for(len(scores)), current_monitor()
        if state := monitor.saved_state():
            self._restore(state)
        else:
            self._checkpoint(0, np.nan)
        done, saved_at = int(self.history.curve[-1][0]), time.monotonic()
        draws = islice(
            training_draws(self._train_timelines, scores, settings, self._seed), done, None
        )
        stops = np.unique(np.linspace(0, updates, _CHECKPOINTS + 1).astype(int))
        for stop in stops[stops > done].tolist():
            # So that a resumed run drops out alike.
            seed_generators(network.device, self._seed * updates + done)
            network.module.train()
            total = 0.0
            for update, (segments, visits) in enumerate(islice(draws, stop - done), done):
                batch = collate(segments, network.widths, settings.segments.steps, network.device)
                total += self._update(batch, targets[visits], update, updates)
                monitor.report(update / updates)
            self._checkpoint(stop, total / (stop - done))
            done = stop
            if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                monitor.save_state(self._state())
                saved_at = time.monotonic()

    def _update(self, batch: Batch, targets: torch.Tensor, update: int, updates: int) -> float:
        training = self._settings.training
        curriculum = min(1, update / max(training.burn_in * updates, 1e-9))
        loss = total_loss(self.network.module(batch), targets, curriculum, training.loss)
        _require_finite(loss.item(), update, batch)
        self._optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT)
        self._optimiser.step()
        return loss.item()

    def _checkpoint(self, update: int, training_loss: float) -> None:
        """The head's loss judges the uncertainty as well as the estimate.

        A network grows too sure of itself well before its estimates stop improving, so where
        the interval comes from elsewhere, the error alone is the better guide.
        """
        network, history, scores = self.network, self.history, self._validation.y
        segments = network.segment_outputs(self._validation_timelines)
        outputs = network.visit_outputs(segments)
        losses = head_loss(
            self._settings.network.output,
            torch.from_numpy(segments.by_visit(segments.fused)),
            torch.from_numpy(network.standardised(scores)),
        )
        _require_finite(losses.mean().item(), update, {})
        errors = np.abs(outputs["estimate"] - scores)
        history.curve.append([update, training_loss, losses.mean().item(), float(errors.mean())])
        if self._settings.training.checkpoint == "error":
            losses = torch.from_numpy(errors**self._validation.scale.error_power)
        history.losses.append(losses)
        history.outputs.append({name: torch.tensor(values) for name, values in outputs.items()})
        if history.best_checkpoint(self._validation.groups)[0] == len(history.losses) - 1:
            history.best_weights = deepcopy(network.module.state_dict())

    def _state(self) -> bytes:
        state = {
            "module": self.network.module.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "history": vars(self.history),
        }
        torch.save(state, buffer := io.BytesIO())
        return buffer.getvalue()

    def _restore(self, state: bytes) -> None:
        saved = torch.load(io.BytesIO(state), "cpu", weights_only=True)
        self.network.module.load_state_dict(saved["module"])
        self._optimiser.load_state_dict(saved["optimiser"])
        self.history = History(**saved["history"])


def _require_finite(loss: float, update: int, batch: Batch) -> None:
    if np.isfinite(loss):
        return
    damaged = [kind for kind, (values, _) in batch.items() if not values.isfinite().all()]
    cause = (
        f"its {damaged[0]} features are not finite. Leave that kind out of severity.modalities"
        if damaged
        else "its inputs are finite, so training diverged. Lower severity.training.learning_rate"
    )
    raise EvimoodError(f"EviDep's loss stopped being a number at update {update + 1}: {cause}.")
