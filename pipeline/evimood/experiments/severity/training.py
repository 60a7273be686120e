"""Training one EviDep network. Runs in a worker."""

from copy import deepcopy

import numpy as np
import torch
from safetensors.numpy import save_file

from evimood.errors import EvimoodError
from evimood.experiments.severity.fits import Fit
from evimood.experiments.severity.network import Network, fit_scalers
from evimood.experiments.severity.segments import collate, training_draws
from evimood.experiments.severity.timelines import Timeline
from evimood.networks.evidep_loss import total_loss
from evimood.networks.nig import Evidence, negative_log_likelihood
from evimood.runtime.devices import torch_device
from evimood.runtime.files import replacing_file
from evimood.runtime.pool import Context

_CHECKPOINTS = 20
_LARGEST_GRADIENT = 1.0


def train(context: Context, fit: Fit) -> None:
    # One thread, so that the result does not depend on how many workers there are.
    device = torch_device(context.device, threads=1)
    torch.manual_seed(fit.seed)
    cohort, components = fit.cohort, fit.settings.network.embedding_components
    scalers = fit_scalers(map(fit.timeline, fit.train), len(fit.train), components)
    scores = cohort.scores[fit.train]
    network = Network(scalers, np.array([scores.mean(), scores.std() or 1]), fit.settings, device)

    def scaled(visits: np.ndarray) -> list[Timeline]:
        return [network.scaled(fit.timeline(visit)) for visit in visits]

    validation = scaled(fit.validation)
    _optimise(network, fit, scaled(fit.train), validation, context)
    evidence = network.evidence([*validation, *scaled(fit.test)])
    with replacing_file(fit.entry) as draft:
        save_file({**network.tensors(), "evidence": evidence}, draft)


def _optimise(
    network: Network,
    fit: Fit,
    timelines: list[Timeline],
    validation: list[Timeline],
    context: Context,
) -> None:
    """Leaves the network at its best checkpoint. With nothing to learn, that is the first."""
    module, training = network.module, fit.settings.training
    scores, validation_scores = fit.cohort.scores[fit.train], fit.cohort.scores[fit.validation]
    mean, deviation = network.score_moments
    targets = torch.tensor((scores - mean) / deviation, dtype=torch.float32, device=network.device)
    optimiser = torch.optim.Adam(module.parameters(), training.learning_rate, fused=True)
    best = _surprise(network, validation, validation_scores), deepcopy(module.state_dict())

    draws = training_draws(timelines, scores, fit.settings, fit.seed)
    for update, (segments, visits) in enumerate(draws, 1):
        module.train()
        curriculum = min(1, (update - 1) / max(training.burn_in * training.updates, 1e-9))
        batch = collate(segments, network.widths, fit.settings.segments.steps, network.device)
        loss = total_loss(module(batch), targets[visits], curriculum, training.loss)
        if not loss.isfinite():
            raise EvimoodError(
                f"EviDep's loss stopped being a number at update {update}. "
                "Lower severity.training.learning_rate."
            )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), _LARGEST_GRADIENT, foreach=True)
        optimiser.step()
        if (training.updates - update) % max(1, training.updates // _CHECKPOINTS) == 0:
            surprise = _surprise(network, validation, validation_scores)
            if surprise < best[0]:
                best = surprise, deepcopy(module.state_dict())
        context.report(update / training.updates)
    module.load_state_dict(best[1])


def _surprise(network: Network, timelines: list[Timeline], scores: np.ndarray) -> float:
    """The negative log-likelihood, which judges the uncertainty as well as the estimate."""
    averaged = torch.from_numpy(np.nanmean(network.evidence(timelines), axis=1))
    return negative_log_likelihood(Evidence(*averaged.T), torch.tensor(scores)).mean().item()
