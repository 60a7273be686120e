"""A model folder: JSON and safetensors, so that opening one runs no code."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from evimood.errors import EvimoodError
from evimood.runtime.files import read_json, write_json

FORMAT_VERSION = 1
_LIBRARIES = ("evimood", "torch", "numpy", "scipy")

Tensors = dict[str, np.ndarray]


def write_model(
    folder: Path, task: str, about: dict[str, Any], parts: Mapping[str, Tensors]
) -> None:
    provenance = {name: version(name) for name in _LIBRARIES}
    header = {"format_version": FORMAT_VERSION, "task": task, "parts": list(parts)}
    write_json(folder / "model.json", {**header, **about, "provenance": provenance})
    tensors = {
        f"{part}/{name}": array for part, own in parts.items() for name, array in own.items()
    }
    (folder / "weights.safetensors").write_bytes(save(tensors))


def read_model(folder: Path, task: str) -> tuple[dict[str, Any], dict[str, Tensors]]:
    try:
        about, tensors = read_json(folder / "model.json"), load_file(folder / "weights.safetensors")
    except (OSError, ValueError, SafetensorError) as error:
        raise EvimoodError(f"{folder} is not a whole model ({error}). Copy it again.") from None
    if about["format_version"] > FORMAT_VERSION:
        raise EvimoodError(f"{folder} was written by a later Evimood. Upgrade Evimood.")
    if about["task"] != task:
        raise EvimoodError(f"{folder} holds a {about['task']} model. Give a {task} model.")
    parts: dict[str, Tensors] = {part: {} for part in about["parts"]}
    for key, array in tensors.items():
        part, _, name = key.partition("/")
        parts[part][name] = array
    return about, parts
