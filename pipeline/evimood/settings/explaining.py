"""Turns pydantic's findings into sentences that name the key and offer a remedy."""

import re
from collections.abc import Iterator
from itertools import groupby
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evimood.errors import suggest

_EXPECTED = {
    "tuple_type": "a list such as [a, b]",
    "model_type": "a section of `key: value` lines",
    "dict_type": "a section of `key: value` lines",
}


def explain(error: ValidationError, root: type[BaseModel]) -> list[str]:
    """One sentence for each faulty key."""
    sentences = []
    for (key, _), group in groupby(error.errors(), lambda finding: _locate(finding["loc"], root)):
        findings = list(group)  # a value with several allowed forms fails each of them
        cause = _cause(findings, root)
        sentences.append(f"{'.'.join(key)}: {cause}" if key else cause)
    return sentences


def _locate(
    location: tuple[int | str, ...], root: type[BaseModel]
) -> tuple[list[str], type[BaseModel]]:
    """The key as the user wrote it, and the section that holds it."""
    key: list[str] = []
    section = root
    annotation: Any = root
    for part in map(str, location):
        if get_origin(annotation) is dict:
            annotation = get_args(annotation)[1]
        elif _is_section(annotation) and part != "[key]":
            section, field = annotation, annotation.model_fields.get(part)
            annotation = field and _when_given(field.annotation)
        else:
            break
        key.append(part)
    return key, section


def _when_given(annotation: Any) -> Any:
    """The section in `Section | None`."""
    is_union = get_origin(annotation) is UnionType
    return next(filter(_is_section, get_args(annotation)), None) if is_union else annotation


def _is_section(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _cause(findings: list[ErrorDetails], root: type[BaseModel]) -> str:
    first = findings[0]
    key, section = _locate(first["loc"], root)
    match first["type"]:
        case "extra_forbidden":
            homes = [known for known in _keys(root) if known.rpartition(".")[2] == key[-1]]
            if homes:
                return f"unknown key here. Did you mean {' or '.join(homes)}?"
            return f"unknown key. {suggest(key[-1], section.model_fields)}"
        case "missing":
            return "this key is required. Add it."
        case "value_error":
            return str(first["ctx"]["error"])
        case "literal_error":
            choices = re.findall(r"'([^']*)'", first["ctx"]["expected"])
            return f"{first['input']!r} is not allowed. {suggest(first['input'], choices)}"
    expected = " or ".join(
        _EXPECTED.get(finding["type"], re.sub(r"^\w+ should (be )?", "", finding["msg"]))
        for finding in findings
    )
    expected = expected.replace(" after validation", "").removeprefix("have ")
    field = section.model_fields.get(key[-1]) if key else None
    default = field.default if field else None
    hint = f" The default is {default}." if isinstance(default, int | float | str) else ""
    return f"found {first['input']!r}, expected {expected}.{hint}"


def _keys(section: Any, prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        if _is_section(field.annotation):
            yield from _keys(field.annotation, f"{prefix}{name}.")
