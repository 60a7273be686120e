"""Writes the two files that `features.text.precision: mixed` needs.

    python scripts/int8/make.py

One is the graph of an integer matrix product. The other holds a mean and a scale for the inputs of
each matrix that is to be rounded, measured on invented sentences. Other values give other features,
so raise the text extractor's version with them.
"""

from pathlib import Path

import onnx.parser
import torch
from safetensors.torch import save

from evimood.extractors.int8 import CALIBRATION, PRODUCT
from evimood.extractors.mbert import WIDTH, Dense, load_mbert
from evimood.extractors.tokens import load_tokenizer
from evimood.runtime.weights import MBERT, fetch, weights_folder

_MOVED_TO_WEIGHTS = 0.45  # of the channels' differences in size: SmoothQuant's alpha
# In a long sentence, a small error in these can change the whole embedding.
_LEFT_IN_FP32 = {f"layers.{n}.{name}" for n in range(5) for name in ("value", "widen", "narrow")}
_GRAPH = """
<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
product (float[N, K] levels, int8[K, M] weights, float[M] steps) => (float[N, M] product)
<float one = {1}>
{
    rounded = QuantizeLinear(levels, one)
    product = com.microsoft.MatMulIntegerToFloat(rounded, weights, one, steps)
}
"""


def main():
    PRODUCT.write_bytes(onnx.parser.parse_model(_GRAPH).SerializeToString())
    fetch(MBERT, weights_folder())
    folder, calibration = weights_folder() / MBERT.folder, {}
    model = load_mbert(folder, torch.device("cpu"))
    names = {module: name for name, module in model.named_modules()}

    def measure(dense, inputs):
        spread = inputs[0].std(dim=0)
        # Most of a feed-forward layer's channels are silent in a short text, but not in all text.
        spread = spread.clamp(min=spread.median() * (1 if len(spread) > WIDTH else 0.1))
        scale = spread**_MOVED_TO_WEIGHTS / dense.weight.std(dim=0) ** (1 - _MOVED_TO_WEIGHTS)
        calibration[names[dense]] = torch.stack([inputs[0].mean(dim=0), scale]).half()

    for module, name in names.items():
        if isinstance(module, Dense) and name not in _LEFT_IN_FP32:
            module.register_forward_pre_hook(measure)
    lines = Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines()
    model([encoding.ids for encoding in load_tokenizer(folder).encode_batch(lines)])
    CALIBRATION.write_bytes(save(calibration))


if __name__ == "__main__":
    main()
