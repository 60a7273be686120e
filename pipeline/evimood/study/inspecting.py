"""`evimood settings`: the settings in force, with defaults filled in and presets applied."""

import io
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from evimood.corpora.reading import read_corpora
from evimood.runtime.layout import Study
from evimood.settings.params import Params
from evimood.settings.presets import for_corpus
from evimood.settings.severity import SeveritySettings


@dataclass(frozen=True)
class SettingsInForce:
    params: Params
    severity: dict[str, SeveritySettings]  # by experiment, since a preset can vary them by corpus

    def __str__(self) -> str:
        """As YAML: the study's settings, then a document for each experiment that differs."""
        documents = [_as_yaml(self.params.model_dump(mode="json"))]
        for name, settings in self.severity.items():
            shared = self.params.severity.model_dump(mode="json")
            if differences := _differences(settings.model_dump(mode="json"), shared):
                heading = f"--- # The preset changes these for the experiment {name}."
                documents.append(f"{heading}\n{_as_yaml({'severity': differences})}")
        return "\n".join(documents)


def settings_in_force(study: str | Path = ".") -> SettingsInForce:
    """What a run would use. Under the paper's severity preset, it reads the corpora's tables."""
    opened = Study.open(study)
    section = opened.params.severity

    def for_experiment(training_corpus: str) -> SeveritySettings:
        if section.preset == "default":
            return section
        corpus = read_corpora(opened, [training_corpus])[training_corpus]
        return for_corpus(section, corpus.settings.format, list(corpus.kinds))

    by_experiment = {name: for_experiment(names[0]) for name, names in section.studies.items()}
    return SettingsInForce(opened.params, by_experiment)


def _differences(values: dict, shared: dict) -> dict:
    return {
        key: _differences(value, shared[key]) if isinstance(value, dict) else value
        for key, value in values.items()
        if value != shared[key]
    }


def _as_yaml(document: dict) -> str:
    text = io.StringIO()
    YAML().dump(document, text)
    return text.getvalue().rstrip()
