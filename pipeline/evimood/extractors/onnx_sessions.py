"""ONNX Runtime on the CPU, in a worker that also runs torch."""

from pathlib import Path

import onnxruntime


def cpu_session(model: Path | bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch runs between
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
