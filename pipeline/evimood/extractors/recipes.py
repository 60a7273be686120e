"""Recipes: everything, apart from the input, that decides a feature's values.

Features with equal recipes can be mixed. Raise an extractor's version whenever its output
changes; tests/extractors/test_golden.py notices when that is due.
"""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evimood.errors import EvimoodError, suggest
from evimood.extractors.appearance.choosing import choose_backbone
from evimood.extractors.languages import require_language
from evimood.runtime import weights
from evimood.runtime.digests import content_digests, digest
from evimood.runtime.layout import Study
from evimood.settings.base import Kind
from evimood.settings.features import VoiceSettings

Recipe = dict[str, Any]

VERSIONS = {"voice": 1, "face": 1, "openface": 1, "appearance": 1, "text": 1, "transcript": 1}
_LIBRARIES = {
    "voice": ("av", "silero-vad", "onnxruntime", "opensmile", "librosa"),
    "face": ("av", "ai-edge-litert", "opencv-python-headless"),
    "openface": ("pyarrow",),
    "appearance": ("av", "ai-edge-litert", "opencv-python-headless", "torch", "torchvision"),
    "text": ("torch", "tokenizers"),
    "transcript": ("av", "silero-vad", "torch", "transformers"),
}


def feature_recipes(study: Study) -> dict[str, Recipe]:
    """By extractor. `openface` makes the kind `face` from imported files."""
    settings = study.params.features
    tracking = {**settings.face.model_dump(), "weights": weights.FACE_MODELS.identity}
    details = {
        "voice": {"speech": _speech(settings.voice), "descriptors": "eGeMAPSv02", "mfcc": 13},
        "face": tracking,
        "openface": {},
        "appearance": {
            **settings.appearance.model_dump(include={"frames_per_second", "pixels", "keep_crops"}),
            **choose_backbone(study).recipe,
            "tracking": tracking,
        },
        "text": {
            **settings.text.model_dump(exclude_defaults=True),
            "pooling": "mean",
            "weights": weights.MBERT.identity,
        },
    }
    return {name: _recipe(name, own) for name, own in details.items()}


def transcript_recipe(study: Study, language: str | None) -> Recipe:
    settings = study.params.features
    require_language(language, settings.transcription.model, _whisper_folder(study))
    if pinned := weights.WHISPERS.get(settings.transcription.model):
        identity = pinned.identity
    else:
        files = [path for path in _whisper_folder(study).iterdir() if path.is_file()]
        found = content_digests(files, study.store.digest_memo)
        identity = {"sha256": digest({path.name: str(found[path]) for path in files})}
    details = {"speech": _speech(settings.voice), "language": language, "weights": identity}
    return _recipe("transcript", details)


def chosen_models(study: Study) -> dict[str, Path]:
    """Where the weights are, for the extractors whose model the user chooses."""
    return {"appearance": choose_backbone(study).path, "transcript": _whisper_folder(study)}


def _whisper_folder(study: Study) -> Path:
    model = study.params.features.transcription.model
    if model in weights.WHISPERS:
        return study.weights / model
    if not (study.resolve(model) / "config.json").is_file():
        raise EvimoodError(
            f"features.transcription.model: '{model}' is neither a known model nor a folder with "
            f"a Whisper model's config.json. {suggest(model, weights.WHISPERS)}"
        )
    return study.resolve(model)


def needed_weights(recipe: Recipe) -> list[weights.Weights]:
    named = [recipe.get("weights"), recipe.get("tracking", {}).get("weights")]
    return [model for model in weights.PINNED.values() if model.identity in named]


def require_same_recipes(
    trained_on: Mapping[Kind, Recipe], offered: Mapping[Kind, Recipe]
) -> list[Kind]:
    """The kinds that both have."""
    shared = [kind for kind in offered if kind in trained_on]
    for kind in shared:
        _require_same_recipe(kind, trained_on[kind], offered[kind])
    return shared


def require_extractable(trained_on: Mapping[Kind, Recipe], by_extractor: dict[str, Recipe]) -> None:
    """Before any work: these `feature_recipes` must be able to give a model its features."""
    for kind, recipe in trained_on.items():
        _require_same_recipe(kind, recipe, by_extractor[recipe["extractor"]])


def _require_same_recipe(kind: str, trained_on: Recipe, offered: Recipe) -> None:
    """Features of two recipes have the same column names, but not the same meaning."""
    origins = {"openface": "imported from OpenFace files", "face": "computed from video"}
    if trained_on["extractor"] != offered["extractor"]:
        raise EvimoodError(
            f"The model was trained on face columns {origins[trained_on['extractor']]}, but these "
            f"were {origins[offered['extractor']]}. Give it the same sort, or train on this sort."
        )
    if differing := [
        key for key in trained_on | offered if trained_on.get(key) != offered.get(key)
    ]:
        raise EvimoodError(
            f"The model's {kind} features differ from these in {', '.join(differing)}. "
            "Extract them with the recipe in its model.json."
        )


@cache
def provenance(extractor: str) -> dict[str, str]:
    """Recorded beside the recipe, but in no key."""
    return {name: version(name) for name in ("evimood", "numpy", *_LIBRARIES[extractor])}


def _recipe(extractor: str, details: dict[str, Any]) -> Recipe:
    return {"extractor": extractor, "version": VERSIONS[extractor], "precision": "fp32", **details}


def _speech(settings: VoiceSettings) -> dict[str, Any]:
    return {**settings.model_dump(), "sha256": weights.SILERO_SHA256}
