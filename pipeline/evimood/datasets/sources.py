"""Where a dataset's timelines come from. A visit is known by its position."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from evimood.datasets.summaries import Summary, summarise, summary_names
from evimood.datasets.timelines import Timeline, visit_timeline
from evimood.errors import EvimoodError
from evimood.extraction.published import Features

Transform = Callable[[int, Timeline], Timeline]  # given the visit's position


class PublishedCorpus:
    """Published features that are read as they are needed, and pickled as only their path."""

    def __init__(self, features: Features) -> None:
        self.folder = features.folder.absolute()
        self._version = self._current_version()
        self.summary_names = {
            kind: summary_names(features.input_names(kind), modality.is_embedding)
            for kind, modality in features.modalities.items()
        }

    @property
    def features(self) -> Features:
        if self._current_version() != self._version:
            raise EvimoodError(
                f"{self.folder} has changed since these visits were loaded. Load them again."
            )
        return self._opened

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_opened"}

    @cached_property
    def _opened(self) -> Features:
        return Features(self.folder)

    def _current_version(self) -> int | None:
        quality: Path = self.folder / "quality.parquet"
        return quality.stat().st_mtime_ns if quality.exists() else None


class TimelineSource(ABC):
    """The subsets of a dataset share one, so each summary is computed once."""

    @abstractmethod
    def timeline(self, visit: int) -> Timeline: ...

    def summary(self, visit: int) -> Summary:
        if visit not in self._summaries:
            self._summaries[visit] = summarise(self.timeline(visit))
        return self._summaries[visit]

    def digest(self, visit: int) -> str:
        return self.timeline(visit).digest()

    @cached_property
    def _summaries(self) -> dict[int, Summary]:
        return {}


class PublishedTimelines(TimelineSource):
    def __init__(
        self,
        corpus: PublishedCorpus,
        recordings: Sequence[Sequence[str]],
        kinds: Sequence[str],
        steps_per_second: float,
    ) -> None:
        self._corpus, self._recordings = corpus, recordings
        self._kinds, self._steps_per_second = kinds, steps_per_second

    def timeline(self, visit: int) -> Timeline:
        features, recordings = self._corpus.features, self._recordings[visit]
        return visit_timeline(features, recordings, self._kinds, self._steps_per_second)


class TransformedTimelines(TimelineSource):
    def __init__(self, timeline: Callable[[int], Timeline], transform: Transform) -> None:
        self._timeline, self._transform = timeline, transform

    def timeline(self, visit: int) -> Timeline:
        return self._transform(visit, self._timeline(visit))
