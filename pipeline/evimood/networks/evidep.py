"""EviDep, for any number of modalities."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from evimood.networks.encoder import TemporalEncoder, masked_mean
from evimood.networks.heads import HEADS
from evimood.networks.nig import Evidence, fuse
from evimood.networks.wavelets import FrequencyRefiner
from evimood.settings.severity import NetworkSettings

Batch = Mapping[str, tuple[Tensor, Tensor]]  # for each modality, its steps and their mask


class Output(NamedTuple):
    family: str  # of the heads
    fused: Tensor  # (batch, values of a head)
    branches: Tensor  # (batch, 1 + modalities, values): the shared branch, then each private one
    voting: Tensor  # (batch, 1 + modalities): the branches that were fused
    present: Tensor  # (batch, modalities)
    # The rest are (batch, modalities, width), and mean nothing where a modality is absent.
    pooled: Tensor
    shared: Tensor
    private: Tensor
    reconstructed: Tensor


class ModalityPath(nn.Module):
    """The parts that each modality has for itself."""

    def __init__(self, inputs: int, settings: NetworkSettings) -> None:
        super().__init__()
        width, heads, dropout = settings.width, settings.heads, settings.dropout
        self.width = width
        self.encoder = TemporalEncoder(inputs, width, settings.layers, heads, dropout)
        self.refiner = FrequencyRefiner(settings) if settings.wavelet_levels else None
        # Haar details cancel in a mean over time. Without a nonlinearity before equation 8, the
        # high-band experts would have no effect and no gradient.
        self.before_pooling = nn.Sequential(nn.LayerNorm(width), nn.GELU())
        self.private = _two_layers(width, width)
        self.decoder = nn.Sequential(nn.LayerNorm(2 * width), _two_layers(2 * width, width))
        self.head = HEADS[settings.output](width)

    def forward(self, steps: Tensor, mask: Tensor) -> Tensor:
        """Equations 1-8, on the rows that have this modality."""
        rows = mask.any(dim=1).nonzero()[:, 0]
        pooled = steps.new_zeros(len(steps), self.width)
        if not len(rows):
            return pooled
        steps, mask = steps[rows], mask[rows]
        encoded = self.encoder(steps, mask)
        refined = self.refiner(encoded, mask) if self.refiner else encoded
        return pooled.index_put((rows,), masked_mean(self.before_pooling(refined), mask))


class EviDep(nn.Module):
    def __init__(self, inputs: Mapping[str, int], settings: NetworkSettings) -> None:
        """`inputs` gives the width of a step for each modality."""
        super().__init__()
        self.paths = nn.ModuleDict({name: ModalityPath(n, settings) for name, n in inputs.items()})
        self.shared = _two_layers(settings.width, settings.width)
        parts = len(inputs) * (2 if settings.branches == "single" else 1)
        self.shared_head = HEADS[settings.output](parts * settings.width)
        self.settings = settings

    def forward(self, batch: Batch) -> Output:
        paths: list[ModalityPath] = list(self.paths.values())  # type: ignore[arg-type]
        present = torch.stack([batch[name][1].any(dim=1) for name in self.paths], dim=1)
        pooled = torch.stack([path(*batch[name]) for name, path in self.paths.items()], dim=1)

        shared = self.shared(pooled)  # equation 9
        private = torch.stack([path.private(pooled[:, m]) for m, path in enumerate(paths)], dim=1)
        both = torch.cat([shared, private], dim=2)
        reconstructed = torch.stack(
            [path.decoder(both[:, m]) for m, path in enumerate(paths)], dim=1
        )
        if self.settings.branches == "entangled":
            shared = private = pooled

        # Equation 10. Shared parts are trained to agree, so the others stand in for an absent one.
        consensus = torch.where(present[..., None], shared, masked_mean(shared, present)[:, None])
        if self.settings.branches == "single":
            consensus = torch.cat([consensus, private * present[..., None]], dim=1)
        heads = [self.shared_head(consensus.flatten(1))]
        heads += [path.head(private[:, m]) for m, path in enumerate(paths)]
        branches, voting = torch.stack(heads, dim=1), self._voting(present)
        family = self.settings.output
        if family == "evidential" and self.settings.fusion == "evidence":
            fused = torch.stack(fuse(Evidence(*branches.unbind(dim=2)), voting), dim=1)
        else:
            fused = masked_mean(branches, voting)
        return Output(
            family, fused, branches, voting, present, pooled, shared, private, reconstructed
        )

    def _voting(self, present: Tensor) -> Tensor:
        private = present & (self.settings.branches not in {"shared", "single"})
        shared = ~private.any(dim=1, keepdim=True) | (self.settings.branches != "private")
        return torch.cat([shared, private], dim=1)


def _two_layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.GELU(), nn.Linear(outputs, outputs))
