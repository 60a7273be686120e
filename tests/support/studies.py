"""Driving a study as a user does."""

import re
import subprocess

from ruamel.yaml import YAML

from evimood.corpora.reading import read_corpus
from evimood.settings.corpora import CorpusSettings

TINY_TRAINING = {
    "severity.folds": 5,
    "severity.inner_folds": 2,
    "severity.training.updates": 3,
    "severity.network.width": 8,
    "severity.network.embedding_components": 4,
    "sequential.classifier.epochs": 2,
    "sequential.trials": 1,
    "sequential.protection.least_per_class": 2,
}


def command(folder, *words, succeeds=True):
    """Everything that it printed."""
    result = subprocess.run(
        list(map(str, words)),
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (result.returncode == 0) == succeeds, result.stdout
    assert "Traceback" not in result.stdout
    return result.stdout


def repro(folder, *targets):
    return command(folder, "dvc", "repro", *targets)


def stages_run(output):
    """By DVC's names for them, such as extract@clinic."""
    return set(re.findall(r"^Running stage '(.+)':", output, re.MULTILINE))


def set_params(folder, values):
    yaml = YAML()
    document = yaml.load(folder / "params.yaml")
    for dotted, value in values.items():
        *parents, last = dotted.split(".")
        section = document
        for key in parents:
            section = section[key]
        section[last] = value
    yaml.dump(document, folder / "params.yaml")


def corpus_at(path, format="table", **settings):
    return read_corpus("own", CorpusSettings(format=format, path=str(path), **settings), path)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path
