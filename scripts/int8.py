"""Writes the graph of the integer matrix product that `features.text.precision: mixed` runs.

python scripts/int8.py
"""

import onnx.parser

from evimood.extractors.text.int8 import PRODUCT

_GRAPH = """
<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
product (float[N, K] levels, int8[K, M] weights, float[M] steps) => (float[N, M] product)
<float one = {1}>
{
    rounded = QuantizeLinear(levels, one)
    product = com.microsoft.MatMulIntegerToFloat(rounded, weights, one, steps)
}
"""


if __name__ == "__main__":
    PRODUCT.write_bytes(onnx.parser.parse_model(_GRAPH).SerializeToString())
