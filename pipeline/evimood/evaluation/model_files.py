"""A model folder: JSON and safetensors, so that opening one runs no code."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from evimood.errors import EvimoodError
from evimood.runtime.digests import file_digest
from evimood.runtime.files import read_json, write_json

FORMAT_VERSION = 1
_LIBRARIES = ("evimood", "torch", "numpy", "scipy")

Tensors = dict[str, np.ndarray]


def prefixed(part: str, tensors: Mapping[Any, np.ndarray]) -> Tensors:
    """One part of a safetensors file, which stores any array as if it were laid out by rows."""
    return {f"{part}/{name}": np.asarray(array, order="C") for name, array in tensors.items()}


def read_part(path: Path, part: str) -> Tensors:
    with safe_open(path, "numpy") as file:
        names = [name for name in file.offset_keys() if name.startswith(f"{part}/")]
        return {name.partition("/")[2]: file.get_tensor(name) for name in names}


def write_model(
    folder: Path, task: str, about: dict[str, Any], parts: Mapping[str, Tensors]
) -> None:
    tensors = {key: array for part in parts for key, array in prefixed(part, parts[part]).items()}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "weights.safetensors").write_bytes(save(tensors))
    header = {"format_version": FORMAT_VERSION, "task": task}
    footer = {
        "parts": list(parts),
        "weights_sha256": file_digest(folder / "weights.safetensors"),
        "provenance": {name: version(name) for name in _LIBRARIES},
    }
    write_json(folder / "model.json", header | about | footer)


def describe_model(folder: Path) -> dict[str, Any]:
    """Its model.json."""
    try:
        about = read_json(folder / "model.json")
        is_later = about["format_version"] > FORMAT_VERSION
    except FileNotFoundError:
        raise EvimoodError(
            f"{folder} holds no model.json. Name a folder such as models/severity/NAME/model."
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EvimoodError(f"{folder} is not a whole model ({error}). Copy it again.") from None
    if is_later:
        raise EvimoodError(f"{folder} was written by a later Evimood. Upgrade Evimood.")
    return about


def read_model(folder: Path, task: str) -> tuple[dict[str, Any], dict[str, Tensors]]:
    about, weights = describe_model(folder), folder / "weights.safetensors"
    if about["task"] != task:
        raise EvimoodError(f"{folder} holds a {about['task']} model. Give a {task} model.")
    if not weights.is_file() or file_digest(weights) != about["weights_sha256"]:
        raise EvimoodError(
            f"{folder} is not a whole model: {weights.name} is missing, or not the file that "
            "model.json describes. Copy it again."
        )
    return about, {part: read_part(weights, part) for part in about["parts"]}
