"""mBERT with most matrix products in 8-bit integers, for CPUs. All else stays in fp32.

A few input channels are far larger than the rest, and would leave them no digits. So each channel
is first centred and scaled by stored values, and each token then gets its own range, which also
keeps it independent of its batch.
"""

from functools import cache
from pathlib import Path
from typing import cast

import onnxruntime
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from evimood.extractors.mbert import Dense, Mbert
from evimood.extractors.onnx_sessions import cpu_session

# scripts/int8/make.py writes both.
CALIBRATION, PRODUCT = (Path(__file__).with_suffix(end) for end in (".safetensors", ".onnx"))
_LARGEST_WEIGHT = 63  # with more, AVX2's sums of two products overflow


class _Int8Dense(nn.Module):
    def __init__(
        self, dense: Dense, calibration: Tensor, product: onnxruntime.InferenceSession
    ) -> None:
        super().__init__()
        mean, scale = calibration.float()
        weights = dense.weight * scale
        steps = weights.abs().amax(dim=1) / _LARGEST_WEIGHT
        weights.div_(steps[:, None]).round_()
        self._product = product
        self._constants = {
            "weights": weights.to(torch.int8).T.contiguous().numpy(),
            "steps": steps.numpy(),
        }
        self._mean, self._gain = mean, 1 / scale
        self._sums, self._bias = weights.sum(dim=1) * steps, dense(mean)

    def forward(self, states: Tensor) -> Tensor:
        even = (states - self._mean).mul_(self._gain)
        low = even.amin(dim=1, keepdim=True)
        step = (even.amax(dim=1, keepdim=True) - low) / 255
        levels = even.sub_(low).mul_(1 / step)
        (product,) = self._product.run(None, {"levels": levels.numpy(), **self._constants})
        return torch.from_numpy(product).mul_(step).addcmul_(low, self._sums).add_(self._bias)


@cache
def load_int8_mbert(folder: Path, threads: int) -> Mbert:
    product = cpu_session(PRODUCT.read_bytes(), threads)
    model = Mbert(folder)
    for name, calibration in load_file(CALIBRATION).items():
        dense = cast(Dense, model.get_submodule(name))
        model.set_submodule(name, _Int8Dense(dense, calibration, product))
    return model
