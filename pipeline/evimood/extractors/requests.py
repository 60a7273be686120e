"""One piece of extraction: a recipe, an input, and the store entry that the two decide."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evimood.corpora.problems import Problem
from evimood.extractors.recipes import Recipe
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.media.spans import Span
from evimood.media.turns import Turn
from evimood.runtime.digests import digest
from evimood.runtime.store import Store
from evimood.settings.corpora import WHOLE_PICTURE, Area

FORMAT_VERSION = 1

Line = tuple[float | None, str]  # when it starts, and its words


@dataclass(frozen=True)
class Input:
    sources: tuple[Source, ...] = ()
    channel: int | None = None
    spans: tuple[Span, ...] | None = None  # the time to keep; None is all of it
    skipped: tuple[Span, ...] = ()  # the time to leave null
    area: Area = WHOLE_PICTURE  # where to look for the face
    lines: tuple[Line, ...] = ()
    track: int | None = None

    @classmethod
    def of_sound(cls, source: Source, selection: Selection, spans: list[Span] | None) -> "Input":
        kept = None if spans is None else tuple((round(a, 4), round(b, 4)) for a, b in spans)
        return cls((source,), selection.channel, kept, track=selection.track)

    @classmethod
    def of_turns(cls, turns: list[Turn]) -> "Input":
        return cls(lines=tuple((turn.start and round(turn.start, 4), turn.text) for turn in turns))


@dataclass(frozen=True)
class Request:
    recipe: Recipe
    input: Input
    entry: Path
    model: Path | None = None  # where the weights that the user chose are

    @property
    def extractor(self) -> str:
        return self.recipe["extractor"]

    @property
    def key(self) -> str:
        return self.entry.stem


@dataclass(frozen=True)
class Requester:
    store: Store
    digests: Mapping[Path, str | OSError]
    models: Mapping[str, Path]  # by extractor

    def request(self, recipe: Recipe, wanted: Input) -> Request | Problem:
        """The key holds content only: no id and no path."""
        contents = []
        for source in wanted.sources:
            content = self.digests[source.path]
            if isinstance(content, OSError):
                return Problem.of(content)
            contents.append((content, source.member))
        fields = vars(wanted) | {"sources": contents}
        if wanted.track is None:  # stores and models hold keys that were made without it
            del fields["track"]
        key = digest([FORMAT_VERSION, recipe, fields])
        name = recipe["extractor"]
        return Request(
            recipe, wanted, self.store.entry(name, key, ".parquet"), self.models.get(name)
        )
