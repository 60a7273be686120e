"""`speech`: embeddings of the participant's speech by a pretrained speech encoder."""

from typing import TYPE_CHECKING, Self

from pydantic import PositiveInt

from evimood.errors import EvimoodError
from evimood.extractors.base import Audio, Modality, Rows
from evimood.extractors.built_in import ParamChanges
from evimood.extractors.encoders.choosing import choose_encoder
from evimood.extractors.encoders.extractor import EncoderExtractor
from evimood.extractors.recipes import SpeechDetection
from evimood.runtime.layout import Study
from evimood.settings.features import FeatureSettings

if TYPE_CHECKING:
    import pyarrow as pa

ROWS_PER_SECOND = 5
_FAMILIES = {
    "wav2vec2": "wav2vec 2.0",
    "wavlm": "WavLM",
    "hubert": "HuBERT",
    "whisper": "Whisper's encoder",
}


class Speech(EncoderExtractor):
    class Settings(EncoderExtractor.Settings):
        speech: SpeechDetection
        family: str
        layer: PositiveInt
        width: PositiveInt

    settings: Settings
    name, version = "speech", 1
    input = "audio"
    modality = Modality("speech", is_embedding=True)
    longest_stretch_seconds = 20  # the cost of attention grows with the square of the length
    cost, uses_gpu = 0.2, True
    libraries = ("av", "silero-vad", "torch", "transformers")

    @classmethod
    def is_enabled(cls, features: FeatureSettings) -> bool:
        return features.speech.model is not None

    @classmethod
    def from_study(cls, study: Study) -> Self:
        features = study.params.features
        folder, identity = choose_encoder(study, cls.key(), features.speech.model or "")
        if (family := str(folder.config().get("model_type"))) not in _FAMILIES:
            raise folder.unusable(
                f"it is a {family} model. Choose one of the types {', '.join(_FAMILIES)}"
            )
        layers = folder.count("encoder_layers", "num_hidden_layers")
        named = {"middle": (layers + 1) // 2, "last": layers}
        layer = features.speech.layer
        if (number := named[layer] if isinstance(layer, str) else layer) > layers:
            raise EvimoodError(
                f"features.speech.layer is {layer}, but {features.speech.model} has {layers} "
                f"layers. Choose one from 1 to {layers}, or middle or last."
            )
        settings = cls.Settings(
            weights=identity,
            speech=SpeechDetection.of(features),
            family=family,
            layer=number,
            width=folder.count("hidden_size", "d_model"),
        )
        return cls(settings, folder.path)

    def as_params(self) -> ParamChanges:
        return self.settings.speech.as_params() | {"features.speech.layer": self.settings.layer}

    @property
    def methods(self) -> str:
        settings = self.settings
        return (
            f"Stretches of speech, found with Silero VAD [silero], were embedded by layer "
            f"{settings.layer} of {_FAMILIES.get(settings.family, 'a speech encoder')} "
            f"({settings.weights.title}), and averaged over each {1 / ROWS_PER_SECOND:g} s."
        )

    @property
    def schema(self) -> pa.Schema:
        from evimood.extractors.entries import embedding_type, timed_schema

        return timed_schema(embedding=embedding_type(self.settings.width))

    def extract(self, audio: Audio) -> Rows:
        from evimood.extractors.speech.embeddings import embed_speech

        return embed_speech(audio, self.folder, self.settings.layer, self.device)
