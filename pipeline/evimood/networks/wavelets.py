"""EviDep's frequency-aware refinement: a Haar wavelet mixture of experts, equations 2-7."""

import math
from functools import partial
from itertools import cycle

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from evimood.networks.encoder import TransformerLayer, masked_mean
from evimood.settings.severity import NetworkSettings


def haar_transform(steps: Tensor, mask: Tensor, levels: int) -> tuple[list[Tensor], list[Tensor]]:
    """The high bands, finest first, then the low band; and a mask for each (equation 2).

    The length must be a multiple of 2 ** levels. A step whose partner is missing is paired with
    itself, so that a gap or an end does not look like a sudden change.
    """
    bands, masks = [], []
    for _ in range(levels):
        even, odd = steps[:, 0::2], steps[:, 1::2]
        has_even, has_odd = mask[:, 0::2], mask[:, 1::2]
        first = torch.where(has_even[..., None], even, odd)
        second = torch.where(has_odd[..., None], odd, even)
        steps, mask = (first + second) / math.sqrt(2), has_even | has_odd
        bands.append((first - second) / math.sqrt(2))
        masks.append(mask)
    return [*bands, steps], [*masks, mask]


def inverse_haar_transform(bands: list[Tensor]) -> Tensor:
    """Equation 7."""
    *high_bands, steps = bands
    for high in reversed(high_bands):
        steps = torch.stack([steps + high, steps - high], dim=2).flatten(1, 2) / math.sqrt(2)
    return steps


class ConvolutionExpert(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Linear(3 * width, width)  # a kernel of 3, which is quicker as a product
        self.mix = nn.Linear(width, width)

    def forward(self, band: Tensor, mask: Tensor) -> Tensor:
        padded = pad(band * mask[..., None], (0, 0, 1, 1))
        neighbours = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=2)
        return self.mix(gelu(self.local(neighbours)))


class PlainExpert(nn.Module):
    """For the ablation without a mixture: one network, step by step, for every band."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, band: Tensor, mask: Tensor) -> Tensor:
        return self.layers(band)


class FrequencyRefiner(nn.Module):
    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width, self.levels = settings.width, settings.wavelet_levels
        convolution = partial(ConvolutionExpert, width)
        transformer = partial(TransformerLayer, width, settings.heads, settings.dropout)
        high = convolution if settings.experts in {"mixed", "cnn"} else transformer
        low = convolution if settings.experts in {"reversed", "cnn"} else transformer
        self.experts = nn.ModuleList(
            [PlainExpert(width)]
            if settings.experts == "one"
            else [*(high() for _ in range(self.levels)), low()]
        )
        self.is_gated = settings.gate
        self.gate = nn.Sequential(
            nn.Linear((self.levels + 1) * width, width),
            nn.GELU(),
            nn.Linear(width, self.levels + 1),
            nn.Sigmoid(),
        )

    def forward(self, steps: Tensor, mask: Tensor) -> Tensor:
        length = steps.shape[1]
        extra = -length % 2**self.levels
        padded = pad(steps, (0, 0, 0, extra)), pad(mask, (0, extra))
        bands, masks = haar_transform(*padded, self.levels)
        context = torch.cat(list(map(masked_mean, bands, masks, strict=True)), dim=1)  # equation 4
        gates = self.gate(context)  # equation 5
        gates = gates if self.is_gated else torch.ones_like(gates)
        refined = [
            band + gate[:, None, None] * expert(band, band_mask)  # equations 3 and 6
            for band, band_mask, gate, expert in zip(bands, masks, gates.T, cycle(self.experts))
        ]
        return inverse_haar_transform(refined)[:, :length]
