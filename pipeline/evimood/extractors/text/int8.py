"""A text encoder with most matrix products in 8-bit integers, for CPUs. All else stays in fp32.

A few input channels are far larger than the rest, and would leave them no digits. So each channel
is first centred and scaled by values from invented sentences, and each token then gets its own
range, which also keeps it independent of its batch.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import onnxruntime
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from evimood.extractors.base import Words
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.encoders.loading import layers_of
from evimood.extractors.onnx_sessions import cpu_session
from evimood.extractors.text.network import SentenceEncoder
from evimood.extractors.text.tokens import load_tokeniser

# scripts/int8.py writes the first. mBERT's calibration is stored, since it belongs to a released
# recipe. Any other encoder is calibrated as it is loaded.
PRODUCT, MBERT_CALIBRATION, SENTENCES = (
    Path(__file__).with_name(name)
    for name in ("int8.onnx", "int8-mbert.safetensors", "int8-sentences.txt")
)
_LARGEST_WEIGHT = 63  # with more, AVX2's sums of two products overflow
_MOVED_TO_WEIGHTS = 0.45  # of the channels' differences in size: SmoothQuant's alpha
# In a long sentence, a small error in the lower layers can change the whole embedding. Only these
# parts of their attention are safe to round.
_LOWER_SHARE = 5 / 12
_SAFE_IN_LOWER_LAYERS = re.compile(r"attention\.(self\.(query|key)|output\.dense)$")


class _Int8Linear(nn.Module):
    def __init__(
        self, linear: nn.Linear, calibration: Tensor, product: onnxruntime.InferenceSession
    ) -> None:
        super().__init__()
        mean, scale = calibration.float()
        weights = linear.weight * scale
        steps = weights.abs().amax(dim=1).clamp(min=1e-30) / _LARGEST_WEIGHT
        weights.div_(steps[:, None]).round_()
        self._product = product
        self._constants = {
            "weights": weights.to(torch.int8).T.contiguous().numpy(),
            "steps": steps.numpy(),
        }
        self._mean, self._gain = mean, 1 / scale
        self._sums, self._bias = weights.sum(dim=1) * steps, linear(mean)
        self.weight = None  # T5 looks at its type

    def forward(self, states: Tensor) -> Tensor:
        even = (states.flatten(end_dim=-2) - self._mean).mul_(self._gain)
        low = even.amin(dim=1, keepdim=True)
        step = ((even.amax(dim=1, keepdim=True) - low) / 255).clamp_(min=1e-30)
        levels = even.sub_(low).mul_(1 / step)
        (product,) = self._product.run(None, {"levels": levels.numpy(), **self._constants})
        rows = torch.from_numpy(product).mul_(step).addcmul_(low, self._sums).add_(self._bias)
        return rows.unflatten(0, states.shape[:-1])


@cache
def load_int8_encoder(folder: EncoderFolder, is_mbert: bool, threads: int) -> SentenceEncoder:
    product, encoder = cpu_session(PRODUCT.read_bytes(), threads), SentenceEncoder(folder)
    calibrations = load_file(MBERT_CALIBRATION) if is_mbert else calibrate(encoder, folder)
    layers = _layers(encoder, folder)
    for name, calibration in calibrations.items():
        linear = layers.get_submodule(name)
        assert isinstance(linear, nn.Linear)
        layers.set_submodule(name, _Int8Linear(linear, calibration, product))
    return encoder


def calibrate(encoder: SentenceEncoder, folder: EncoderFolder) -> dict[str, Tensor]:
    """For each matrix that is to be rounded, a mean and a scale for each of its inputs."""
    layers = _layers(encoder, folder)
    rounded = {
        module: name
        for name, module in layers.named_modules()
        if isinstance(module, nn.Linear)
        and (
            int(name.partition(".")[0]) >= round(_LOWER_SHARE * len(layers))
            or _SAFE_IN_LOWER_LAYERS.search(name)
        )
    }
    seen: dict[nn.Linear, list[Tensor]] = defaultdict(list)
    hooks = [
        linear.register_forward_pre_hook(lambda m, given: seen[m].append(given[0].flatten(0, -2)))
        for linear in rounded
    ]
    for line in SENTENCES.read_text(encoding="utf-8").splitlines():
        for piece in load_tokeniser(folder)(Words([(None, line)])).pieces:
            encoder([piece.ids])
    for hook in hooks:
        hook.remove()
    if not seen:
        raise folder.unusable("none of its matrices can be rounded. Set precision to fp32")
    return {rounded[linear]: _calibration(linear, torch.cat(seen[linear])) for linear in seen}


def _layers(encoder: SentenceEncoder, folder: EncoderFolder) -> nn.ModuleList:
    if (layers := layers_of(encoder.transformer)) is None:
        raise folder.unusable("its layers share their weights. Set precision to fp32")
    return layers


def _calibration(linear: nn.Linear, inputs: Tensor) -> Tensor:
    spread = inputs.std(dim=0)
    # Most of a feed-forward layer's channels are silent in a short text, but not in all text.
    is_feed_forward = linear.in_features > linear.out_features
    spread = spread.clamp(min=spread.median() * (1 if is_feed_forward else 0.1))
    scale = spread**_MOVED_TO_WEIGHTS / linear.weight.std(dim=0) ** (1 - _MOVED_TO_WEIGHTS)
    # Rounded, so that another processor's last digits do not change them.
    return torch.stack([inputs.mean(dim=0), scale.nan_to_num(1).clamp(1e-3, 1e4)]).half()
