"""The steps that find who speaks when. They are no kinds: they decide what the kinds are given."""

from typing import Self

from evimood.extractors.base import Weights
from evimood.extractors.built_in import BuiltIn
from evimood.extractors.recipes import SpeechDetection, WeightsIdentity
from evimood.runtime.layout import Study
from evimood.runtime.weights import SEGMENTATION, SPEAKER_ENCODER


class Diarizer(BuiltIn):
    class Settings(BuiltIn.Settings):
        is_sample: bool  # of at most 90 s, which is enough to check a voice
        segmentation: WeightsIdentity = WeightsIdentity.of(SEGMENTATION)
        encoder: WeightsIdentity = WeightsIdentity.of(SPEAKER_ENCODER)

    settings: Settings
    name, version = "speakers", 1
    input, task = "audio", "evimood.extractors.speakers.diarizing:diarize"
    cost, gibibytes = 0.02, 1.5
    libraries = ("av", "onnxruntime", "torch")
    methods = (
        "Speakers were diarised with pyannote's segmentation model [plaquet2023] and Resemblyzer's "
        "speaker encoder [wan2018]. The interviewer was known by a voice that was enrolled or that "
        "recurred across subjects, and overlapping or doubtful speech was left out."
    )

    @property
    def weights(self) -> list[Weights]:
        return [SEGMENTATION, SPEAKER_ENCODER]


class ChannelTurns(BuiltIn):
    class Settings(BuiltIn.Settings):
        speech: SpeechDetection

    name, version = "channels", 1
    input, task = "audio", "evimood.extractors.speakers.channels:find_turns"
    cost, gibibytes = 0.005, 1.5
    libraries = ("av", "silero-vad", "onnxruntime")

    @classmethod
    def from_study(cls, study: Study) -> Self:
        return cls(cls.Settings(speech=SpeechDetection.of(study.params.features)))
