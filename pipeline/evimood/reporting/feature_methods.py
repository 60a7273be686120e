"""The sentences of the methods text that say how the features were made."""

from collections.abc import Sequence
from typing import Any

from evimood.extraction.published import Features
from evimood.reporting.speakers import selection_sentences

_CHOSEN_WEIGHTS = "weights of the authors' choice"


def feature_sentences(features: Sequence[Features]) -> list[str]:
    recipes = {r["extractor"]: r for own in features for r in own.recipes.values()}
    sentences = list(selection_sentences(features))
    if whisper := next(filter(None, (own.transcript_recipe for own in features)), None):
        sentences.append(
            "Where a recording had no transcript, that speech was transcribed with Whisper "
            f"[radford2023] ({whisper['weights'].get('origin', _CHOSEN_WEIGHTS)})."
        )
    return [*sentences, *(_features(name, own) for name, own in recipes.items())]


def _features(extractor: str, recipe: dict[str, Any]) -> str:
    rate = f"{recipe.get('frames_per_second', 0):g} frames a second"
    match extractor:
        case "voice":
            return (
                "Stretches of speech were found with Silero VAD [silero], and described at "
                "100 Hz by the eGeMAPSv02 low-level descriptors [eyben2016] from openSMILE "
                "[eyben2010], and by 13 MFCCs and their deltas from librosa [mcfee2015]."
            )
        case "face":
            return (
                f"Faces were tracked at up to {rate} with MediaPipe's models [mediapipe], and head "
                "pose, gaze and action units were estimated from the landmarks."
            )
        case "openface":
            return (
                "Head pose, gaze and action units were read from OpenFace files [baltrusaitis2018]."
            )
        case "appearance":
            network = "an ONNX model" if recipe["architecture"] == "onnx" else "ResNet-50 [he2016]"
            origin = recipe["weights"].get("origin", _CHOSEN_WEIGHTS)
            return (
                f"Aligned {recipe['pixels']} px face crops were embedded at {rate} by {network} "
                f"({origin})."
            )
    rounded = ", with most matrix products in 8-bit integers" * (recipe["precision"] == "mixed")
    return (
        "Each sentence was embedded as the mean last state of multilingual BERT [devlin2019]"
        f"{rounded}."
    )
