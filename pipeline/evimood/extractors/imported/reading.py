"""One recording's file of features: a vector in one row, or a frame in each."""

import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evimood.errors import DamagedInputError
from evimood.extractors.columns import EMBEDDING, TIME, Columns, RecordingColumns
from evimood.extractors.imported.cells import Cells, holds_vectors, numbers, split_cells, vector
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.tables import column_key
from evimood.settings.corpora import COLUMNS

_TIMES = ("time", "timestamp", "frametime", "frame_time", "start", "start_time")  # the best first
_SUBJECTS = ("subject", "subject_id", "participant", "participant_id", "patient_id", "record_id")
# An id or an outcome among the features would give the score away.
_NOT_FEATURES = {
    *COLUMNS,
    *_SUBJECTS,
    *_TIMES,
    *("id", "name", "file", "filename", "session", "class", "sex", "end", "end_time"),
    *("frame", "frameindex", "frame_index", "index", "face_id"),
    *("", "unnamed:_0", "_index_level_0_", "...1", "row.names"),  # row names, of pandas and R
}
_NAME_HEADINGS = ("", "feature", "name", "variable", "measure", "unnamed:_0", "_index_level_0_")
_CLOCK = r"^(\d+ days? )?\d+:\d\d:\d\d([.]\d+)?$"
_TOTALS = ("Total", "TOTAL", "Sum", "Mean", "Average")
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".npy", ".npz", ".mat", ".pkl", ".pt", ".rds", ".arff")


@dataclass(frozen=True)
class FeatureTable:
    columns: dict[str, np.ndarray]  # in order of time, with NaN for what is missing
    unused: tuple[str, ...]  # the names of its other columns

    def summary(self) -> RecordingColumns:
        """As extraction will store it."""
        values = {name: column for name, column in self.columns.items() if name != TIME}
        width = values[EMBEDDING].shape[1] if EMBEDDING in values else None
        names = () if width else tuple(sorted(values))
        return RecordingColumns(
            columns=Columns(names=names, embedding_width=width, is_timed=TIME in self.columns),
            rows=int((~np.isnan(np.column_stack([*values.values()]))).any(axis=1).sum()),
            blank=tuple(name for name in names if np.isnan(values[name]).all()),
            unused=self.unused,
        )

    @property
    def is_blank(self) -> bool:
        return all(np.isnan(column).all() for name, column in self.columns.items() if name != TIME)


def read_features(source: Source) -> FeatureTable:
    """Raises DamagedInputError or OSError."""
    with source.blamed():
        cells = _transposed_if_a_list(_read_cells(source))
        names = [unicodedata.normalize("NFC", name.strip()) for name in cells.names]
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise DamagedInputError(f"two columns are named '{name}'. Rename one")
        by_key = dict(zip(map(column_key, names), cells.columns, strict=True))
        _refuse_totals(cells)
        _require_one_subject(by_key)
        values = {
            name: column
            for position, (name, raw) in enumerate(zip(names, cells.columns, strict=True))
            if column_key(name) not in _NOT_FEATURES and not _is_r_index(position, names, raw)
            if (column := _values(raw, name, cells)) is not None
        }
        features, time_key = _features(values), next((key for key in _TIMES if key in by_key), None)
        used = {name for name in values if values[name].ndim == 2 or EMBEDDING not in features}
        unused = [n for n in names if n and n not in used and column_key(n) != time_key]
        times = _times(by_key[time_key], time_key, cells) if time_key else None
        return FeatureTable(_in_order_of_time(features, times), tuple(unused))


def _read_cells(source: Source) -> Cells:
    if source.suffix in _OTHER_FORMATS:
        raise DamagedInputError("features are not read from this format. Save it as CSV or Parquet")
    with source.open(limits.OPENFACE_BYTES) as (file, _):
        if file.read(4) == b"PAR1":
            try:
                table = pq.ParquetFile(file).read(use_threads=False)
            except pa.ArrowException, OSError:
                raise DamagedInputError("it is cut off or corrupt. Copy it again") from None
            if not table.num_rows:
                raise DamagedInputError("it has no rows. Export it again")
            return Cells(table.column_names, [column.combine_chunks() for column in table.columns])
    return split_cells(source.read_text(limits.TABLE_BYTES))


def _transposed_if_a_list(cells: Cells) -> Cells:
    """pandas saves a Series, and R a named vector, as a name and a value in each row."""
    if len(cells.names) != 2:
        return cells
    for heading, names, values in zip(cells.names, cells.columns, cells.columns[::-1], strict=True):
        is_named = column_key(heading) in _NAME_HEADINGS and _is_text(names)
        if is_named and 1 < pc.count_distinct(names).as_py() == len(names):
            if _is_text(values) and holds_vectors(values):
                break
            if numbers(names, heading, cells) is None and not pa.types.is_nested(values.type):
                rows = [values[n : n + 1] for n in range(len(values))]
                return Cells(names.to_pylist(), rows, cells.first_line, cells.has_decimal_commas)
    return cells


def _refuse_totals(cells: Cells) -> None:
    first = cells.columns[0]
    if len(first) > 1 and (label := str(first[-1].as_py()).rstrip(":")) in _TOTALS:
        raise DamagedInputError(
            f"its last row is a {label}, which would pass for a frame. Remove it"
        )


def _require_one_subject(by_key: dict[str, pa.Array]) -> None:
    for key in _SUBJECTS:
        if key in by_key and len(ids := set(map(str, by_key[key].drop_null().to_pylist()))) > 1:
            raise DamagedInputError(
                f"its column {key} names {len(ids)} people. Give each recording a file that holds "
                "its rows only"
            )


def _is_r_index(position: int, names: list[str], cells: pa.Array) -> bool:
    """R calls the row names `X` when it reads a file and saves it again."""
    if position > 1 or names[position] != "X" or "Y" in names:
        return False
    return all(str(cell) == str(row) for row, cell in enumerate(cells.to_pylist(), 1))


def _is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def _values(cells: pa.Array, name: str, table: Cells) -> np.ndarray | None:
    """A number or a vector for each row. None for a column of anything else, such as text."""
    types = pa.types
    if _is_text(cells) and holds_vectors(cells):
        return _matrix(list(map(vector, cells.to_pylist())), name)
    if _is_text(cells):
        values = numbers(cells, name, table)
    elif types.is_nested(cells.type):
        is_numeric = hasattr(cells.type, "value_type") and _is_numeric(cells.type.value_type)
        return _matrix(cells.to_pylist(), name) if is_numeric else None
    elif _is_numeric(cells.type) or types.is_null(cells.type):
        values = pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    else:
        return None
    return None if values is None else _finite(values)


def _is_numeric(data_type: pa.DataType) -> bool:
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal
    return any(is_type(data_type) for is_type in tests)


def _finite(values: np.ndarray) -> np.ndarray:
    """What float32 cannot hold is missing."""
    return np.where(np.abs(values) <= np.finfo(np.float32).max, values, np.nan)


def _matrix(vectors: list[list[float] | None], name: str) -> np.ndarray | None:
    widths = {len(row) for row in vectors if row}
    if len(widths) > 1:
        raise DamagedInputError(
            f"its vectors in {name} have from {min(widths)} to {max(widths)} numbers. Give them "
            "one length"
        )
    rows = [row or [np.nan] * width for width in widths for row in vectors]
    return _finite(np.array(rows, float)) if rows else None


def _features(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A column of vectors is an embedding if it has that name, or if it is all that there is."""
    if not values:
        raise DamagedInputError(
            "it has no column of numbers, apart from ids, times and outcomes. Check that it is "
            "the right file"
        )
    for name, column in values.items():
        if column.ndim == 2 and (column_key(name) == EMBEDDING or len(values) == 1):
            is_known = ~np.isnan(column)
            if (is_known.any(axis=1) != is_known.all(axis=1)).any():
                raise DamagedInputError(
                    f"a vector in {name} lacks some of its numbers. Give all of them, or none"
                )
            return {EMBEDDING: column}
    features: dict[str, np.ndarray] = {}
    for name, column in values.items():
        if column.ndim == 2 or name == EMBEDDING:
            parts = column.reshape(len(column), -1).T
            features |= {f"{name}_{position}": part for position, part in enumerate(parts)}
        else:
            features[name] = column
    return features


def _times(cells: pa.Array, name: str, table: Cells) -> np.ndarray | None:
    """In seconds. None if the column is blank, or holds something else, such as dates."""
    is_clock = _is_text(cells) and pc.any(pc.match_substring_regex(cells, _CLOCK)).as_py()
    if is_clock or pa.types.is_duration(cells.type):  # as opensmile and audinterface write them
        import pandas as pd

        times = pd.to_timedelta(cells.to_pandas(), errors="coerce").dt.total_seconds().to_numpy()
    else:
        times = _values(cells, name, table)
    if times is None or times.ndim > 1 or np.isnan(times).all():
        return None
    if np.nanmin(times) < 0 or np.nanmax(times) > limits.RECORDING_SECONDS:
        raise DamagedInputError(
            f"its column {name} runs from {np.nanmin(times):g} to {np.nanmax(times):g}. Give "
            "seconds from the recording's start, or remove the column"
        )
    return times


def _in_order_of_time(
    features: dict[str, np.ndarray], times: np.ndarray | None
) -> dict[str, np.ndarray]:
    if times is None:
        return features
    untimed = np.isnan(times)
    if any(not np.isnan(column[untimed]).all() for column in features.values()):
        raise DamagedInputError("some of its rows have no time. Give every row one, or none")
    order = np.argsort(times, kind="stable")[: len(times) - untimed.sum()]
    return {name: column[order] for name, column in ({TIME: times} | features).items()}
