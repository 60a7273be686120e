"""`Extractor`, and the inputs that the engine gives it. This is all that a plugin needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from evimood.extractors.modality import Modality
from evimood.extractors.sentences import split_sentences
from evimood.runtime.weights import Weights
from evimood.runtime.worker import Context
from evimood.settings.base import Section

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import torch

__all__ = [
    "Audio",
    "Extractor",
    "FaceFrame",
    "Faces",
    "Modality",
    "Rows",
    "Stretch",
    "Utterance",
    "Weights",
    "Words",
]

# The last two are files of features that were made elsewhere, which only built-in kinds import.
InputType = Literal["audio", "words", "face", "openface", "features"]
type Rows = pd.DataFrame | Mapping[str, Any] | Iterable[pd.DataFrame | Mapping[str, Any]]


class ParticipantInput:
    """What an extractor is given of one recording."""

    def __init__(self) -> None:
        self.warnings: list[str] = []

    def warn(self, message: str) -> None:
        """Puts a warning about this recording in the quality table and the report."""
        if message not in self.warnings:
            self.warnings.append(message)


@dataclass(frozen=True)
class Stretch:
    """A stretch of the participant's speech."""

    start: float  # in seconds, on the recording's clock
    samples: np.ndarray  # float32 mono, at the recording's own level
    rate: int  # samples a second: 16,000
    answer: int | None = None  # for the transcriber: how many answers have begun

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate


class Audio(ParticipantInput):
    """The participant's speech. Iterating over it gives each `Stretch`, in order of time."""

    def __init__(self, read: Callable[[], Iterator[Stretch]], gain: float) -> None:
        super().__init__()
        self._read = read
        self.gain = gain  # brings a very quiet participant to a usual level; otherwise it is 1

    def __iter__(self) -> Iterator[Stretch]:
        return self._read()


class Utterance(NamedTuple):
    start: float | None  # in seconds; None if the transcript has no times
    text: str


class Words(ParticipantInput):
    """What the participant said. Iterating over it gives an `Utterance` for each turn."""

    def __init__(self, turns: Iterable[tuple[float | None, str]]) -> None:
        super().__init__()
        self._turns = [Utterance(*turn) for turn in turns]

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self._turns)

    @property
    def text(self) -> str:
        """All of it, with a line for each turn."""
        return "\n".join(turn.text for turn in self)

    @property
    def sentences(self) -> list[Utterance]:
        """Each has the start of its turn."""
        return [Utterance(start, part) for start, text in self for part in split_sentences(text)]


@dataclass(frozen=True)
class FaceFrame:
    """The participant's face in one frame."""

    time: float  # in seconds, on the recording's clock
    image: np.ndarray  # uint8 RGB, (pixels, pixels, 3), aligned to ArcFace's template
    landmarks: np.ndarray  # MediaPipe's mesh, (468, 3), in the pixels of the video


class Faces(ParticipantInput):
    """The participant's face. Iterating over it gives each `FaceFrame`, in order of time."""

    def __init__(self, read: Callable[[], Iterator[FaceFrame]]) -> None:
        super().__init__()
        self._read = read

    def __iter__(self) -> Iterator[FaceFrame]:
        return self._read()


class Extractor:
    """One kind of feature. A subclass sets `input` and writes `extract`.

    The engine finds the participant, and stores, checks and publishes the rows. A worker makes one
    instance and gives it many recordings, so load a model in a `functools.cached_property`.

    >>> class WordCount(Extractor):
    ...     input = "words"
    ...
    ...     def extract(self, words):
    ...         return {"words": [len(sentence.text.split()) for sentence in words.sentences]}
    >>> WordCount().extract(Words([(0.0, "I slept badly. Again.")]))
    {'words': [3, 1]}
    """

    class Settings(Section):
        """Subclass it to give the extractor typed settings, which are part of its recipe.

        A `pathlib.Path` starts at the study's folder, and counts by its content.
        """

    input: ClassVar[InputType]  # "audio", "words" or "face"
    name: str = ""  # a plugin's is the name that it is registered under
    version: int = 1  # features of different versions are never mixed
    tracks_code: bool = True  # False keeps a plugin's features until its version or settings change
    modality: Modality | None = None  # by default, it follows from the columns

    cost: float = 0.05  # rough seconds of one core for a second of recording
    libraries: tuple[str, ...] = ()  # distributions whose versions are recorded with the features

    longest_stretch_seconds: float = 120  # of `audio`; longer speech is split at a pause
    frames_per_second: float = 5  # of `face`, up to features.face.frames_per_second
    pixels: int = 112  # the side of each image of `face`

    def __init__(self, settings: Any = None) -> None:
        self.settings = self.Settings() if settings is None else settings
        self.context = Context()  # in a worker: its threads, the folder of weights, and progress

    @property
    def methods(self) -> str:
        """Its sentence in the report's methods text."""
        source = {"audio": "speech"}.get(self.input, self.input)
        return (
            f"The {self.name} features were computed from the participant's {source} by "
            f"{type(self).__name__}, version {self.version}."
        )

    @property
    def weights(self) -> Sequence[Weights]:
        """Pinned files, which the engine fetches into `context.weights / folder` beforehand."""
        return ()

    @property
    def gibibytes(self) -> float:
        """The most memory that a worker needs for it."""
        return 2.5

    @property
    def uses_gpu(self) -> bool:
        """Whether it counts against runtime.gpu_workers."""
        return False

    @property
    def device(self) -> torch.device:
        """As runtime.device chooses. Asking for it loads torch."""
        from evimood.runtime.devices import torch_device

        return torch_device(self.context.device, self.context.threads)

    def extract(self, participant: Any, /) -> Rows:
        """The rows of one recording, from its `Audio`, `Words` or `Faces`.

        Return a DataFrame or a dict of columns, or yield them in parts. A dict of single values is
        one row. `time` is in seconds on the recording's clock. The model reads `embedding`, which
        has a vector for each row, or else all the other columns. NaN is a missing value.
        """
        raise NotImplementedError

    def extract_batch(self, batch: Sequence[Words]) -> Iterable[Rows]:
        """The rows of each of several short texts. Override it to give a model larger batches."""
        return (_deferred(self.extract, words) for words in batch)


def parts_of(rows: Rows | None) -> Iterable[Any]:
    """Each table in what `extract` returned."""
    if rows is None:
        return []
    return rows if isinstance(rows, Iterator | list | tuple) else [rows]


def _deferred(extract: Callable[[Words], Rows], words: Words) -> Iterator[Any]:
    """Extracts when its rows are read, so that an error is put down to the right recording."""
    yield from parts_of(extract(words))
