"""The studies behind the severity results: which corpora, with which encoder."""

from pathlib import Path

from studies import change

import evimood

SENTENCES = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
POSTS = ("depseverity-en", "depsign-en", "tweets-bn", "cairodep-ar")
# Under the data folder: each corpus's path, its format, and its other keys.
_SPOKEN = {"participant_only": True, "check_voices": False}
CORPORA = {
    "mmpsy": ("mmpsy", "mmpsy", {}),
    "pdch": ("pdch", "pdch", {"kinds": ["text"]}),
    "eatd": ("eatd", "eatd", {}),
    "emodb": ("emodb/recordings.csv", "table", _SPOKEN),
    "first-impressions": (
        "first-impressions/recordings.csv",
        "table",
        _SPOKEN | {"scale": "0-100"},
    ),
    **{name: (f"text/{name}.csv", "table", {"participant_only": True}) for name in POSTS},
}
_PAPER = {f"severity.{key}": "all" for key in ("ablations", "interval_methods")}
_PAPER |= {"severity.missing_rates": True}
_ONLY_SPEECH = {"severity.modalities": ["speech"]}
# Each study's corpora, and the settings that differ from the defaults.
STUDIES = {
    "sentences": (["mmpsy", "pdch", "eatd"], {"features.text.model": SENTENCES}),
    "default": (list(CORPORA), {}),
    "whisper": (["emodb"], _ONLY_SPEECH | {"features.speech.model": "openai/whisper-base"}),
    "wav2vec2": (
        ["emodb"],
        _ONLY_SPEECH | {"features.speech.model": "facebook/wav2vec2-base-960h"},
    ),
    "paper": (["mmpsy", "emodb"], _PAPER | {"features.text.model": SENTENCES}),
}


def set_up(name: str, data: Path, work: Path) -> Path | None:
    """None if none of its corpora is under `data`. The studies share one store."""
    corpora, settings = STUDIES[name]
    present = [corpus for corpus in corpora if (data / CORPORA[corpus][0]).exists()]
    if not present:
        return None
    if not (study := work / name).exists():
        evimood.init(study)
        for corpus in present:
            path, layout, keys = CORPORA[corpus]
            evimood.add(corpus, data / path, layout, study=study, **keys)
    fixed = {"runtime.store": str(work.absolute() / "store"), "sequential.orders": {}}
    change(study, fixed | settings)
    return study
