"""A model folder: JSON and safetensors, so that opening one runs no code."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError
from safetensors import safe_open
from safetensors.numpy import save

from evimood.errors import EvimoodError
from evimood.estimators.records import Record
from evimood.runtime.digests import file_digest
from evimood.runtime.files import read_json, write_json

Task = Literal["severity", "sequential"]
Tensors = dict[str, np.ndarray]
Parts = Mapping[str, Mapping[str, np.ndarray]]

FORMAT_VERSIONS: dict[Task, int] = {"severity": 2, "sequential": 1}
_LIBRARIES = ("evimood", "torch", "numpy", "scipy")


class Header(Record):
    """What model.json holds for either task."""

    format_version: int
    task: Task
    parts: list[str]
    weights_sha256: str


def serialised(parts: Parts) -> bytes:
    """Safetensors stores any array as if it were laid out by rows."""
    return save(
        {
            f"{part}/{name}": np.asarray(array, order="C")
            for part, tensors in parts.items()
            for name, array in tensors.items()
        }
    )


def read_part(path: Path, part: str) -> Tensors:
    with safe_open(path, "numpy") as file:
        names = [name for name in file.offset_keys() if name.rpartition("/")[0] == part]
        return {name.rpartition("/")[2]: file.get_tensor(name) for name in names}


def write_model(folder: Path, task: Task, description: Record, parts: Parts) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "weights.safetensors").write_bytes(serialised(parts))
    write_json(
        folder / "model.json",
        {
            "format_version": FORMAT_VERSIONS[task],
            "task": task,
            **description.model_dump(mode="json"),
            "parts": list(parts),
            "weights_sha256": file_digest(folder / "weights.safetensors"),
            "provenance": {name: version(name) for name in _LIBRARIES},
        },
    )


def read_header(folder: Path) -> Header:
    try:
        document = read_json(folder / "model.json")
        if document["format_version"] > FORMAT_VERSIONS.get(document["task"], 0):
            raise EvimoodError(f"{folder} was written by a later Evimood. Upgrade Evimood.")
        return Header.model_validate(document)
    except FileNotFoundError:
        raise EvimoodError(
            f"{folder} holds no model.json. Name a folder such as models/severity/NAME/model."
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = "model.json lacks a part" if isinstance(error, ValidationError) else error
        raise EvimoodError(f"{folder} is not a whole model ({cause}). Copy it again.") from None


def read_model[Description: Record](
    folder: Path, task: Task, description: type[Description]
) -> tuple[Header, Description, dict[str, Tensors]]:
    header, weights = read_header(folder), folder / "weights.safetensors"
    if header.task != task:
        raise EvimoodError(f"{folder} holds a {header.task} model. Give a {task} model.")
    if not weights.is_file() or file_digest(weights) != header.weights_sha256:
        raise EvimoodError(
            f"{folder} is not a whole model: {weights.name} is missing, or not the file that "
            "model.json describes. Copy it again."
        )
    parts = {part: read_part(weights, part) for part in header.parts}
    return header, description.model_validate(read_json(folder / "model.json")), parts
