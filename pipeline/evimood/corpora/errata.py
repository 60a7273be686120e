"""Applying the errata in errata.toml."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from evimood.corpora.manifest import Recording

_NOT_CORRECTIONS = {"note", "subjects", "recordings", "found"}


def with_errata(recording: Recording, corpus_format: str) -> Recording:
    """`recording.errata` comes in as the names of detected faults, and goes out as notes."""
    notes, corrections = [], recording.selection.corrections
    for name, erratum in _errata().get(corpus_format, {}).items():
        if _applies(name, erratum, recording):
            notes.append(erratum["note"])
            changes = {key: _frozen(erratum[key]) for key in erratum.keys() - _NOT_CORRECTIONS}
            corrections = replace(corrections, **changes)
    if not notes:
        return recording
    selection = replace(recording.selection, corrections=corrections)
    return replace(recording, errata=tuple(notes), selection=selection)


def _applies(name: str, erratum: dict[str, Any], recording: Recording) -> bool:
    if erratum.get("found"):
        return name in recording.errata
    if "recordings" in erratum:
        return recording.recording in erratum["recordings"]
    return recording.subject in erratum.get("subjects", [recording.subject])


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


@cache
def _errata() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "errata.toml").read_text(encoding="utf-8"))
