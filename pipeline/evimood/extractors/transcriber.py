"""Whisper, for recordings that have no words. It is no kind: its rows become the input `words`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from evimood.errors import EvimoodError, suggest
from evimood.extractors.base import Audio, Rows, Weights
from evimood.extractors.built_in import BuiltIn, ParamChanges
from evimood.extractors.languages import require_language
from evimood.extractors.recipes import SpeechDetection, WeightsIdentity, needed_weights
from evimood.runtime.digests import content_digests, digest
from evimood.runtime.files import is_file
from evimood.runtime.layout import Study
from evimood.runtime.weights import WHISPERS

if TYPE_CHECKING:
    import pyarrow as pa

    from evimood.extractors.requests import Request

WINDOW_SECONDS = 30


class Transcriber(BuiltIn):
    class Settings(BuiltIn.Settings):
        speech: SpeechDetection
        language: str | None = None
        weights: WeightsIdentity

    settings: Settings
    name, version, revision = "transcript", 1, 1
    input = "audio"
    longest_stretch_seconds = WINDOW_SECONDS - 1
    cost, uses_gpu = 1.0, True
    libraries = ("av", "silero-vad", "torch", "transformers")

    @classmethod
    def for_language(cls, study: Study, language: str | None) -> Self:
        model, folder = study.params.features.transcription.model, _whisper_folder(study)
        require_language(language, model, folder)
        if pinned := WHISPERS.get(model):
            identity = WeightsIdentity.of(pinned)
        else:
            files = [path for path in folder.iterdir() if path.is_file()]
            contents = content_digests(files, study.store.digest_memo)
            identity = WeightsIdentity(sha256=digest({f.name: str(contents[f]) for f in files}))
        speech = SpeechDetection.of(study.params.features)
        return cls(cls.Settings(speech=speech, language=language, weights=identity), folder)

    def as_params(self) -> ParamChanges:
        changes = self.settings.speech.as_params()
        for pinned in self.weights:
            changes["features.transcription.model"] = pinned.folder
        return changes

    @property
    def methods(self) -> str:
        return (
            "Where a recording had no transcript, that speech was transcribed with Whisper "
            f"[radford2023] ({self.settings.weights.title})."
        )

    @property
    def weights(self) -> list[Weights]:
        return needed_weights(self.settings)

    @property
    def gibibytes(self) -> float:
        """Weights may be stored at half the precision that they run in."""
        files = self.model_path.glob("*.safetensors") if self.model_path else ()
        return 1.5 + 2.5 * sum(file.stat().st_size for file in files) / 2**30

    @property
    def schema(self) -> pa.Schema:
        from evimood.extractors.transcription import SCHEMA

        return SCHEMA

    def extract(self, audio: Audio) -> Rows:
        from evimood.extractors.transcription import transcribe

        assert self.model_path is not None
        return transcribe(audio, self.model_path, self.device, self.settings.language)

    def is_affected(self, requests: Sequence[Request]) -> bool:
        from evimood.extractors.transcription import is_affected

        assert self.model_path is not None
        return any(is_affected(request, self.model_path) for request in requests)


def _whisper_folder(study: Study) -> Path:
    model = study.params.features.transcription.model
    if model in WHISPERS:
        return study.weights / model
    if not is_file(study.resolve(model) / "config.json"):
        raise EvimoodError(
            f"features.transcription.model: '{model}' is neither a known model nor a folder with "
            f"a Whisper model's config.json. {suggest(model, WHISPERS)}"
        )
    return study.resolve(model)
