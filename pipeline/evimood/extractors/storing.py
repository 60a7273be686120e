"""From what an extractor returns to an entry in the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import pyarrow as pa

from evimood.errors import EvimoodError
from evimood.extractors import reasons
from evimood.extractors.base import Extractor, ParticipantInput, Rows, parts_of
from evimood.extractors.built_in import BuiltIn
from evimood.extractors.entries import FeatureWriter, remembering_damage, writing
from evimood.extractors.requests import Request


class Entry:
    """The rows and the outcome of one request."""

    def __init__(self, request: Request, writer: FeatureWriter) -> None:
        self._request, self._writer = request, writer
        self._warnings: list[str] = []

    @property
    def rows(self) -> int:
        return self._writer.rows

    def add(self, rows: Rows, seconds: float | None = None, unused: tuple[str, ...] = ()) -> None:
        """All of them. `seconds` is the recording's length, and `unused` a file's other columns."""
        if self._writer.schema is None:
            return self._add_checked(rows, seconds, unused)
        for part in parts_of(rows):
            (self._writer.add_batch if isinstance(part, pa.RecordBatch) else self._writer.add)(part)

    def warn_of(self, participant: ParticipantInput) -> None:
        self._warnings += participant.warnings

    def finish(self, if_empty: str, **measures: float | None) -> None:
        """`if_empty` is the reason to give if there are no rows."""
        warning = "; ".join(self._warnings) or None
        reason = None if self.rows else ": ".join(filter(None, [if_empty, warning]))
        self._writer.finish(reason, warning, **measures)

    def finish_tracked(
        self, tracked: int, frames: int, seconds: float, warning: str | None
    ) -> None:
        """`face` has a row for each frame, so rows alone do not show that a face was seen."""
        if not frames:
            return self._writer.finish(reasons.NO_VIDEO_TRACK())
        warning = "; ".join(filter(None, [warning, *self._warnings])) or None
        lack = reasons.NO_FACE() if not tracked else None if self.rows else reasons.NO_ROWS()
        share = tracked / frames
        self._writer.finish(
            lack and ": ".join(filter(None, [lack, warning])),
            warning,
            seconds=seconds,
            seconds_kept=share * seconds if self.rows else 0.0,
            share_tracked=share,
        )

    def _add_checked(self, rows: Rows, seconds: float | None, unused: tuple[str, ...]) -> None:
        from evimood.extractors.checking import RowChecker  # loads pandas

        checker = RowChecker(self._request.extractor, seconds)
        for part in parts_of(rows):
            if (batch := checker.batch(part)) is not None:
                self._writer.add_batch(batch)
        self._writer.columns = checker.summary(unused) if self.rows else None
        self._warnings += [reasons.INFINITIES()] * checker.has_infinities


class Entries:
    """The requests of one task. A bug in one does not lose the others, and is raised at the end."""

    def __init__(self) -> None:
        self._bugs: list[Exception] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._bugs and error_type is None:
            raise self._bugs[0]

    @contextmanager
    def entry(
        self, request: Request, extractor: Extractor, schema: pa.Schema | None = None
    ) -> Iterator[Entry]:
        """If the block finds the input damaged, that verdict is stored instead."""
        schema = schema or (extractor.schema if isinstance(extractor, BuiltIn) else None)
        try:
            with remembering_damage(request), writing(request, schema) as writer:
                yield Entry(request, writer)
        except EvimoodError:
            raise
        except ModuleNotFoundError as error:
            raise EvimoodError(
                f"{request.extractor.title} needs the module {error.name}. Install it."
            ) from error
        except Exception as error:
            self._bugs.append(error)
