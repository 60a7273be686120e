"""The one training loop of UDIL-DD, fine-tuning and pooled training. Runs in a worker."""

import numpy as np
import torch
from safetensors.numpy import save_file

from evimood.errors import EvimoodError
from evimood.experiments.sequential.domains import Sample
from evimood.experiments.sequential.fits import Fit
from evimood.networks.alignment import partition, squared_mmd
from evimood.networks.dirichlet import (
    DirichletClassifier,
    dirichlet_loss,
    probabilities,
    uncertainty,
)
from evimood.runtime.files import replacing_file
from evimood.runtime.pool import Context
from evimood.settings.sequential import SequentialSettings


def train(context: Context, fit: Fit) -> None:
    torch.set_num_threads(1)  # the network is too small to gain from more, or from a GPU
    torch.manual_seed(fit.seed)
    predictions = []
    for stage, sample in enumerate(fit.train):
        if stage == 0 or fit.method == "pooled":
            classifier = DirichletClassifier(fit.test.shape[1], fit.settings.classifier.width)
        samples = fit.train[: stage + 1] if fit.method == "pooled" else [sample]
        learn(classifier, samples, fit.settings, aligns=fit.method == "udil-dd" and stage > 0)
        with torch.no_grad():
            _, alpha = classifier(torch.from_numpy(fit.test))
        predictions.append(torch.stack([probabilities(alpha)[:, 1], uncertainty(alpha)]).numpy())
        context.report((stage + 1) / len(fit.train))
    weights = {name: tensor.numpy() for name, tensor in classifier.state_dict().items()}
    with replacing_file(fit.entry) as draft:
        save_file({**weights, "predictions": np.stack(predictions)}, draft)


def learn(
    classifier: DirichletClassifier,
    samples: list[Sample],
    settings: SequentialSettings,
    aligns: bool,
) -> None:
    """One stage. Alignment needs only the classifier as it comes in, and no earlier data."""
    embeddings = torch.from_numpy(np.concatenate([sample.embeddings for sample in samples]))
    labels = torch.from_numpy(np.concatenate([sample.labels for sample in samples]))
    weights = torch.from_numpy(np.concatenate([sample.class_weights for sample in samples])).float()
    weights /= weights.mean()
    options = settings.classifier
    optimiser = torch.optim.Adam(classifier.parameters(), options.learning_rate, fused=True)
    with torch.no_grad():
        _, previous_alpha = classifier(embeddings)

    for epoch in range(options.epochs):
        if aligns:
            with torch.no_grad():
                _, current_alpha = classifier(embeddings)
            similar, dissimilar = partition(
                current_alpha, previous_alpha, labels, settings.alignment
            )
        annealing = min(1, epoch / options.annealing_epochs)
        for rows in torch.randperm(len(labels)).split(options.batch_size):
            features, alpha = classifier(embeddings[rows])
            loss = (weights[rows] * dirichlet_loss(alpha, labels[rows], annealing)).mean()
            if aligns:
                gap = squared_mmd(features[similar[rows]], features[dissimilar[rows]])
                loss = loss + settings.alignment.weight * gap
            if not loss.isfinite():
                raise EvimoodError(
                    "The classifier's loss stopped being a number. "
                    "Lower sequential.classifier.learning_rate."
                )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
