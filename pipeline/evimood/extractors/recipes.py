"""Recipes: everything, apart from the input, that decides a feature's values.

Features with equal recipes can be mixed. Raise an extractor's version whenever its output
changes; tests/extractors/test_golden.py notices when that is due.
"""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from evimood.errors import EvimoodError, suggest
from evimood.runtime import weights
from evimood.runtime.digests import content_digests, digest
from evimood.runtime.layout import Study
from evimood.settings.features import FeatureSettings, VoiceSettings

Recipe = dict[str, Any]

VERSIONS = {"voice": 1, "face": 1, "openface": 1, "appearance": 1, "text": 1, "transcript": 1}
_LIBRARIES = {
    "voice": ("av", "silero-vad", "onnxruntime", "opensmile", "librosa"),
    "face": ("av", "ai-edge-litert", "opencv-python-headless"),
    "openface": ("pyarrow",),
    "appearance": ("av", "ai-edge-litert", "opencv-python-headless", "torch", "torchvision"),
    "text": ("torch", "transformers", "tokenizers"),
    "transcript": ("av", "silero-vad", "torch", "transformers"),
}


def feature_recipes(settings: FeatureSettings) -> dict[str, Recipe]:
    """By extractor. `openface` makes the kind `face` from imported files."""
    tracking = {**settings.face.model_dump(), "weights": weights.FACE_MODELS.identity}
    details = {
        "voice": {"speech": _speech(settings.voice), "descriptors": "eGeMAPSv02", "mfcc": 13},
        "face": tracking,
        "openface": {},
        "appearance": {
            **settings.appearance.model_dump(),
            "tracking": tracking,
            "pixels": 112,
            "weights": weights.RESNET.identity,
        },
        "text": {"pooling": "mean", "weights": weights.MBERT.identity},
    }
    return {name: _recipe(name, own) for name, own in details.items()}


def transcript_recipe(study: Study, language: str | None) -> Recipe:
    settings = study.params.features
    if pinned := weights.WHISPERS.get(settings.transcription.model):
        identity = pinned.identity
    else:
        files = [path for path in whisper_folder(study).iterdir() if path.is_file()]
        found = content_digests(files, study.store.digest_memo)
        identity = {"sha256": digest({path.name: str(found[path]) for path in files})}
    details = {"speech": _speech(settings.voice), "language": language, "weights": identity}
    return _recipe("transcript", details)


def whisper_folder(study: Study) -> Path:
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


def provenance(extractor: str) -> dict[str, str]:
    """Recorded beside the recipe, but in no key."""
    return {name: version(name) for name in ("evimood", "numpy", *_LIBRARIES[extractor])}


def _recipe(extractor: str, details: dict[str, Any]) -> Recipe:
    return {"extractor": extractor, "version": VERSIONS[extractor], "precision": "fp32", **details}


def _speech(settings: VoiceSettings) -> dict[str, Any]:
    return {**settings.model_dump(), "sha256": weights.SILERO_SHA256}
