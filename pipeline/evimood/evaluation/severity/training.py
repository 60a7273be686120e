"""Training one EviDep network. Runs in a worker."""

import time
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import torch
from safetensors.numpy import save_file

from evimood.errors import EvimoodError
from evimood.evaluation.model_files import prefixed
from evimood.evaluation.severity.fits import Fit
from evimood.evaluation.severity.network import Network, fit_scalers
from evimood.evaluation.severity.segments import collate, training_draws
from evimood.evaluation.timelines import Timeline
from evimood.networks.evidep_loss import total_loss
from evimood.networks.heads import head_loss
from evimood.runtime.devices import torch_device
from evimood.runtime.store import discard, is_stored, storing
from evimood.runtime.worker import Context
from evimood.statistics.choosing import best_candidate

_CHECKPOINTS = 10
_LARGEST_GRADIENT = 1.0
_MOST_BYTES_HELD = 2**29  # of scaled features; more than that is read as it is needed
_SAVE_EVERY_SECONDS = 60


@dataclass
class History:
    """An item for each checkpoint, from the untrained network on."""

    curve: list[list[float]] = field(default_factory=list)
    losses: list[torch.Tensor] = field(default_factory=list)  # of each validation visit
    readings: list[dict[str, torch.Tensor]] = field(default_factory=list)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)

    def choice(self, people: np.ndarray) -> tuple[int, np.ndarray]:
        return best_candidate(torch.stack(self.losses, dim=1).numpy(), people)


def train(context: Context, fit: Fit) -> None:
    # One thread, so that the result does not depend on how many workers there are.
    device = torch_device(context.device, threads=1)
    torch.manual_seed(fit.seed)
    components = fit.settings.network.embedding_components
    scalers = fit_scalers(map(fit.timeline, fit.train), len(fit.train), components)
    scores = fit.cohort.scores[fit.train]
    network = Network(scalers, np.array([scores.mean(), scores.std() or 1]), fit.settings, device)
    network.on_progress = context.still_working
    steps = sum(fit.cohort.lengths)
    is_large = 4 * steps * sum(network.widths.values()) > _MOST_BYTES_HELD

    def scaled(visits: np.ndarray) -> list[Timeline]:
        return [network.scaled(fit.timeline(visit), lazily=is_large) for visit in visits]

    history = _optimise(network, fit, scaled(fit.train), scaled(fit.validation), context)
    best, by_others = history.choice(fit.cohort.people[fit.validation])
    network.module.load_state_dict(history.best_weights)
    stacked = {
        name: torch.stack([own[name] for own in history.readings]).numpy()
        for name in history.readings[0]
    }
    if "scale" in stacked:
        usual = np.median(stacked["scale"], axis=1, keepdims=True)
        network.usual_scale, stacked["doubt"] = usual[best], stacked["scale"] / usual
    visits = np.arange(len(fit.validation))
    tensors = {
        **prefixed("network", network.tensors()),
        **prefixed("validation", {name: own[by_others, visits] for name, own in stacked.items()}),
        **prefixed("test", network.readings(scaled(fit.test)) if len(fit.test) else {}),
        **prefixed("history", {"curve": np.array(history.curve), "best": np.array(best)}),
    }
    with storing(fit.entry) as draft:
        save_file(tensors, draft)
    discard(fit.unfinished)


def _optimise(
    network: Network,
    fit: Fit,
    timelines: list[Timeline],
    validation: list[Timeline],
    context: Context,
) -> History:
    module, training, updates = network.module, fit.settings.training, fit.updates
    scores = fit.cohort.scores[fit.train]
    targets = torch.tensor(network.standardised(scores), dtype=torch.float32, device=network.device)
    parameters = list(module.parameters())
    optimiser = torch.optim.Adam(parameters, training.learning_rate, fused=True)
    history, saved_at = History(), time.monotonic()
    if is_stored(fit.unfinished):
        saved = torch.load(fit.unfinished, "cpu", weights_only=True)
        module.load_state_dict(saved["module"])
        optimiser.load_state_dict(saved["optimiser"])
        history = History(**saved["history"])
    else:
        _checkpoint(history, network, fit, validation, 0, np.nan)

    done = int(history.curve[-1][0])
    draws = islice(training_draws(timelines, scores, fit.settings, fit.seed), done, None)
    for stop in np.unique(np.linspace(0, updates, _CHECKPOINTS + 1).astype(int)):
        if stop <= done:
            continue
        torch.manual_seed(fit.seed * updates + done)  # so that a resumed run drops out alike
        module.train()
        total = 0.0
        for update, (segments, visits) in enumerate(islice(draws, stop - done), done):
            curriculum = min(1, update / max(training.burn_in * updates, 1e-9))
            batch = collate(segments, network.widths, fit.settings.segments.steps, network.device)
            loss = total_loss(module(batch), targets[visits], curriculum, training.loss)
            _require_finite(loss.item(), update, batch)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, _LARGEST_GRADIENT)
            optimiser.step()
            total += loss.item()
            context.report(update / updates)
        _checkpoint(history, network, fit, validation, int(stop), total / int(stop - done))
        done = int(stop)
        if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
            state = {"module": module.state_dict(), "optimiser": optimiser.state_dict()}
            with storing(fit.unfinished) as draft:
                torch.save({**state, "history": vars(history)}, draft)
            saved_at = time.monotonic()
    return history


def _checkpoint(
    history: History,
    network: Network,
    fit: Fit,
    validation: list[Timeline],
    update: int,
    training_loss: float,
) -> None:
    """The head's own loss decides, so the uncertainty is judged as well as the estimate."""
    family, scores = fit.settings.network.output, fit.cohort.scores[fit.validation]
    outputs = network.outputs(validation)
    readings = outputs.readings(family, *network.score_moments)
    values, targets = outputs.by_visit(outputs.fused), network.standardised(scores)
    losses = head_loss(family, torch.from_numpy(values), torch.from_numpy(targets))
    _require_finite(losses.mean().item(), update, {})
    error = float(np.abs(readings["estimate"] - scores).mean())
    history.curve.append([update, training_loss, losses.mean().item(), error])
    history.losses.append(losses)
    history.readings.append({name: torch.from_numpy(own) for name, own in readings.items()})
    if history.choice(fit.cohort.people[fit.validation])[0] == len(history.losses) - 1:
        history.best_weights = deepcopy(network.module.state_dict())


def _require_finite(loss: float, update: int, batch: dict) -> None:
    if np.isfinite(loss):
        return
    damaged = [kind for kind, (values, _) in batch.items() if not values.isfinite().all()]
    cause = (
        f"its {damaged[0]} features are not finite. Leave that kind out of severity.modalities"
        if damaged
        else "its inputs are finite, so training diverged. Lower severity.training.learning_rate"
    )
    raise EvimoodError(f"EviDep's loss stopped being a number at update {update + 1}: {cause}.")
