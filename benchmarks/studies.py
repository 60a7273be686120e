"""Setting up the studies and files that are timed."""

import evimood
from evimood.study.editing import ParamsEditor


def change(study, settings):
    editor = ParamsEditor(study / "params.yaml")
    for key, value in settings.items():
        editor.put(key.split("."), value)
    editor.save()


def eatd_study(corpus, folder, kind):
    study = evimood.init(folder)
    evimood.add("eatd", corpus, "eatd", study=study, kinds=[kind])
    return study


def eatd_answers(corpus, suffix):
    tasks = ("negative", "neutral", "positive")
    return sorted(file for task in tasks for file in corpus.glob(f"*/{task}{suffix}"))
