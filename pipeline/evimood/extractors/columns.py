"""The columns that a model reads, for the kinds whose columns are known only from their rows."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from evimood.extractors.base import InputType
from evimood.extractors.modality import Modality
from evimood.extractors.recipes import Recipe
from evimood.media.tables import column_key

TIME, EMBEDDING = "time", "embedding"
_MOST_NAMES_SHOWN = 5


class Columns(BaseModel, frozen=True):
    """An embedding, or named descriptors. Their order in a file plays no part."""

    names: tuple[str, ...] = ()  # sorted
    embedding_width: int | None = None
    is_timed: bool = True

    @classmethod
    def of(cls, schema: pa.Schema, is_timed: bool = True) -> Self:
        if EMBEDDING in schema.names:
            return cls(embedding_width=schema.field(EMBEDDING).type.list_size, is_timed=is_timed)
        return cls(names=tuple(sorted(set(schema.names) - {"recording", TIME})), is_timed=is_timed)

    @classmethod
    def in_recipe(cls, recipe: Recipe) -> Self | None:
        """Those of a published kind, if its extractor declares no schema."""
        stated = getattr(recipe, "columns", None)
        return cls.model_validate(stated) if stated else None

    @property
    def input_names(self) -> list[str]:
        return list(self.names or map(str, range(self.embedding_width or 0)))

    def matrix(self, rows: pa.Table) -> np.ndarray:
        """float32, (rows, inputs), and NaN where a value is missing."""
        if self.embedding_width:
            return embedding_matrix(rows)
        return np.column_stack([rows[name].to_numpy() for name in self.names])

    def without(self, names: Collection[str]) -> Self:
        return self.model_copy(update={"names": tuple(n for n in self.names if n not in names)})

    def modality(self, noun: str) -> Modality:
        """For a kind that declares none. Any input at all is enough for `predict`."""
        is_embedding = bool(self.embedding_width)
        if self.is_timed:
            return Modality(noun, is_embedding, least_amount=0.01)
        return Modality(noun, is_embedding, is_timed=False, least_amount=1, unit="rows")

    def difference_from(self, expected: Columns) -> str:
        """A phrase such as `lacks a and b`, or nothing if they are equal."""
        if self.embedding_width != expected.embedding_width:
            return f"has {self._contents()} in place of {expected._contents()}"
        missing, extra = (
            set(expected.names) - set(self.names),
            set(self.names) - set(expected.names),
        )
        phrases = [f"lacks {shown(missing)}"] * bool(missing)
        phrases += [f"also has {shown(extra)}"] * bool(extra)
        if self.is_timed != expected.is_timed:
            phrases.append("has times" if self.is_timed else "has no times")
        return ", and ".join(phrases)

    def _contents(self) -> str:
        if self.embedding_width:
            return f"an embedding of {self.embedding_width} numbers"
        return f"the columns {shown(self.names)}"


class RecordingColumns(BaseModel, frozen=True):
    """What one recording's rows have."""

    columns: Columns
    rows: int
    blank: tuple[str, ...] = ()  # the columns in which every value is missing
    unused: tuple[str, ...] = ()  # the columns of an imported file that hold no features


class KindDescription(BaseModel, frozen=True):
    """Published with such a kind, so that models and the methods text need no plugin's code."""

    input: InputType
    columns: Columns
    modality: Modality
    methods: str

    @property
    def inputs(self) -> Columns:
        """A column that weighs the rows is stored, but is no input."""
        return self.columns.without([self.modality.weight_column or ""])


def agreed_columns[Key](
    recordings: Mapping[Key, RecordingColumns],
    expected: Columns | None = None,
    left_out: Collection[str] = (),
) -> tuple[Columns, dict[Key, str]]:
    """The columns that most recordings have, and why each recording that differs cannot be used.

    With a model's `expected` columns, those count, and a recording may have more. `left_out` are
    ids and outcomes, under the names that the corpus's table gives them.
    """
    keys = set(map(column_key, left_out))
    left_out = {n for r in recordings.values() for n in r.columns.names if column_key(n) in keys}
    agreed = expected or _commonest(recordings.values(), left_out)
    source = "the model's" if expected else "those of the other recordings"
    reasons = {}
    for key, recording in recordings.items():
        spare = recording.columns.names if expected else (*recording.blank, *left_out)
        columns = recording.columns.without(set(spare) - set(agreed.names))
        if not agreed.is_timed:
            columns = columns.model_copy(update={"is_timed": False})
        if not (columns.names or columns.embedding_width):
            reasons[key] = "its only numbers are ids and outcomes. Check that it is the right file"
        elif difference := columns.difference_from(agreed):
            reasons[key] = (
                f"its columns differ from {source}: it {difference}. Give every recording the "
                "same columns"
            )
    return agreed, reasons


def _commonest(recordings: Collection[RecordingColumns], left_out: Collection[str]) -> Columns:
    counts = Counter(recording.columns.without(left_out) for recording in recordings)
    columns = counts.most_common(1)[0][0]
    are_vectors = all(recording.rows == 1 for recording in recordings)
    return columns.model_copy(update={"is_timed": columns.is_timed and not are_vectors})


def embedding_matrix(table: pa.Table) -> np.ndarray:
    return table[EMBEDDING].combine_chunks().flatten().to_numpy().reshape(table.num_rows, -1)


def shown(names: Iterable[str]) -> str:
    listed = sorted(names)
    more = len(listed) - _MOST_NAMES_SHOWN
    return ", ".join(map(repr, listed[:_MOST_NAMES_SHOWN])) + f" and {more} more" * (more > 0)
