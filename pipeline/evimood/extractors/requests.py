"""One piece of extraction: an extractor, an input, and the store entry that the two decide."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evimood.extractors.specs import ExtractorSpec
from evimood.media.participant import Selection
from evimood.media.sources import Source
from evimood.media.spans import Span
from evimood.media.turns import Turn
from evimood.runtime.digests import digest
from evimood.runtime.store import PLUGINS, Store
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
    answers: tuple[float, ...] = ()  # when each begins, for the transcriber

    @classmethod
    def of_sound(cls, source: Source, selection: Selection, spans: list[Span] | None) -> Input:
        kept = None if spans is None else tuple((round(a, 4), round(b, 4)) for a, b in spans)
        return cls((source,), selection.channel, kept, track=selection.track)

    @classmethod
    def of_turns(cls, turns: list[Turn]) -> Input:
        return cls(lines=tuple((turn.start and round(turn.start, 4), turn.text) for turn in turns))


@dataclass(frozen=True)
class Request:
    extractor: ExtractorSpec
    input: Input
    entry: Path

    @property
    def key(self) -> str:
        return self.entry.stem


@dataclass(frozen=True)
class Requester:
    store: Store
    digests: Mapping[Path, str | OSError]

    def request(self, extractor: ExtractorSpec, wanted: Input) -> Request | OSError:
        """Or why a file cannot be read. The key holds content only: no id and no path."""
        contents = []
        for source in wanted.sources:
            content = self.digests[source.path]
            if isinstance(content, OSError):
                return content
            # A table is text, so its encoding decides what is read.
            is_table = extractor.input == "features"
            contents.append((content, source.encoding if is_table else source.member))
        fields = vars(wanted) | {"sources": contents}
        for name in "track", "answers":  # stores and models hold keys that were made without them
            if not fields[name]:
                del fields[name]
        key = digest([FORMAT_VERSION, extractor.recipe.model_dump(), fields])
        area = f"{PLUGINS}/{extractor.name}" if extractor.is_plugin else extractor.name
        return Request(extractor, wanted, self.store.entry(area, key, ".parquet"))
