"""The model card, README.md in a model's folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from evimood.evaluation.model_files import describe_model
from evimood.reporting.severity.results import SeverityResults
from evimood.reporting.wording import listed, percent, population, with_ci
from evimood.runtime.files import write_text

_USE = (
    "For research. **It is not a diagnosis**, and must not decide anyone's care. It was not "
    "validated on other languages, tasks, microphones, cameras or populations than those below. "
    "Check it on your own with `evimood evaluate` before `evimood predict`."
)


def write_card(folder: Path, summary: dict[str, Any] | None = None) -> None:
    """`summary` is of the study that tested the model, if one did."""
    about = describe_model(folder)
    sections = _severity if about["task"] == "severity" else _sequential
    parts = [f"# Evimood {about['task']} model ({about['method']})", "## Use", _USE]
    parts += sections(about, summary)
    parts += [
        "## Inputs and files",
        f"It reads {listed(about['recipes'])} features. model.json has their recipes, the settings "
        "and the library versions. The files are JSON and safetensors, so opening them runs no "
        "code.",
    ]
    write_text(folder / "README.md", "\n\n".join(parts) + "\n")


def _severity(about: dict[str, Any], summary: dict[str, Any] | None) -> Iterator[str]:
    yield "## Training"
    yield (
        f"It estimates {about['scale']['title']}, and learned from "
        f"{population(about['trained_on'])}."
    )
    yield (
        f"Its {percent(about['settings']['coverage'])} interval was calibrated on "
        f"{population(about['calibrated_on'])}. It holds on average over people like them."
    )
    if summary:
        results = SeverityResults("", summary, pd.DataFrame())
        yield from ("## Performance", f"The method was {results.protocol}. {results.finding}")
        yield from results.concerns
    yield "## Privacy"
    yield (
        "It holds no recording and no id, but it does hold each training visit's error. It has no "
        "protection against a test of who was trained on: share it as you would the features."
    )


def _sequential(about: dict[str, Any], summary: dict[str, Any] | None) -> Iterator[str]:
    yield "## Training"
    yield "\n".join(
        f"{number}. {own['name']}: {own['training_subjects']} {'synthetic ' * own['synthetic']}"
        f"subjects. Label 1 is {_as_text(own['label'])}."
        for number, own in enumerate(about["domains"], 1)
    )
    yield "Its probability is as if both labels were equally common."
    if summary:
        domains = summary["methods"][about["method"]]["domains"].items()
        yield "## Performance"
        yield "\n".join(
            f"- {name}: balanced accuracy {with_ci(own['balanced_accuracy'])} on held-out subjects."
            for name, own in domains
        )
    yield "## Privacy"
    if about["method"] == "evimood":
        yield (
            "Each site added noise to its part, so that a typical subject moves it by "
            f"{about['settings']['protection']['separation']:g} standard deviations. That is not "
            "differential privacy: it does not hold against someone who has all of a site's "
            "other records."
        )
    else:
        yield (
            "It has no protection against a test of who was trained on: share it as you would "
            "the features."
        )
    if summary and (tests := list(filter(None, summary["membership"][about["method"]].values()))):
        yield (
            "The strongest of four membership tests had an AUROC of "
            f"{max(t['auroc'] for t in tests):.2f}."
        )


def _as_text(users_words: str) -> str:
    return re.sub(r"([\\`*_<>\[\]!])", r"\\\1", " ".join(users_words.split()))
