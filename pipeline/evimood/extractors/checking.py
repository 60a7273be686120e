"""Checking the rows of an extractor that declares no schema, and giving them one."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from evimood.errors import EvimoodError
from evimood.extractors.columns import EMBEDDING, TIME, Columns, RecordingColumns, shown
from evimood.extractors.entries import embedding_type, record_batch, timed_schema
from evimood.extractors.specs import ExtractorSpec

_LATEST_OVERRUN_SECONDS = 1


class RowChecker:
    """For the parts of one recording's rows, in order."""

    def __init__(self, spec: ExtractorSpec, recording_seconds: float | None) -> None:
        self._spec, self._recording_seconds = spec, recording_seconds
        self._columns: Columns | None = None
        self._schema: pa.Schema | None = None
        self._measured: set[str] = set()
        self._last_time, self._rows = 0.0, 0
        self.has_infinities = False

    def summary(self, unused: tuple[str, ...]) -> RecordingColumns | None:
        if self._columns is None:
            return None
        blank = tuple(name for name in self._columns.names if name not in self._measured)
        return RecordingColumns(columns=self._columns, rows=self._rows, blank=blank, unused=unused)

    def batch(self, part: Any) -> pa.RecordBatch | None:
        """Without the rows in which nothing was measured. None if no row is left."""
        arrays = self._arrays(part)
        if not any(map(len, arrays.values())):
            return None
        self._require_shapes(arrays)
        times = arrays.pop(TIME, None)
        schema = timed_schema(**{name: _column_type(arrays[name]) for name in arrays})
        columns = self._columns_of(schema, has_times=times is not None)
        if columns.is_timed and times is not None:
            self._require_times(times)
        is_measured = self._measured_rows(arrays, columns)
        if not is_measured.any():
            return None
        self._schema, self._rows = self._schema or schema, self._rows + int(is_measured.sum())
        arrays[TIME] = np.full(len(is_measured), np.nan) if times is None else times
        return record_batch({name: arrays[name][is_measured] for name in arrays}, self._schema)

    def _arrays(self, part: Any) -> dict[str, np.ndarray]:
        if not isinstance(part, pd.DataFrame | pd.Series | Mapping):
            self._refuse(
                f"a {type(part).__name__}. Return a DataFrame or a dict of columns, such as "
                "{'time': times, 'embedding': vectors}"
            )
        if isinstance(part, pd.DataFrame):
            part = part.reset_index() if part.index.name == TIME and TIME not in part else part
            if not part.columns.is_unique:
                self._refuse("two columns with one name. Rename one")
        arrays = {str(name): self._numbers(str(name), values) for name, values in part.items()}
        is_one_row = all(array.ndim <= (name == EMBEDDING) for name, array in arrays.items())
        if is_one_row and all(array.size for array in arrays.values()):
            return {name: array[None] for name, array in arrays.items()}
        for name in (name for name, array in arrays.items() if array.ndim == 0):
            self._refuse(
                f"one value for '{name}' beside longer columns. Give each column a value for each "
                f"row, and name a vector '{EMBEDDING}'"
            )
        return arrays

    def _numbers(self, name: str, values: Any) -> np.ndarray:
        if isinstance(values, pd.Series) and values.dtype.kind in "biuf":
            values = values.to_numpy(float, na_value=np.nan)
        try:
            array = np.asarray(values.tolist() if isinstance(values, pd.Series) else values)
            if array.dtype.kind not in "biufO":
                raise TypeError
            with np.errstate(over="ignore"):
                array = array.astype(np.float64 if name == TIME else np.float32)
        except TypeError, ValueError, RuntimeError:
            self._refuse(
                f"a column '{name}' that is not plain numbers, or vectors of one length. Leave out "
                "text, give times in seconds, and convert a tensor with .detach().cpu().numpy()"
            )
        if (is_infinite := np.isinf(array)).any():
            self.has_infinities, array = True, np.where(is_infinite, np.nan, array)
        return array

    def _require_shapes(self, arrays: dict[str, np.ndarray]) -> None:
        if "recording" in arrays:
            self._refuse("a column named 'recording', which Evimood adds itself. Leave it out")
        if not arrays.keys() - {TIME}:
            self._refuse("no column but 'time'. Add the features")
        for name, array in arrays.items():
            if array.ndim != 1 + (name == EMBEDDING) or 0 in array.shape[1:]:
                self._refuse(
                    f"'{name}' with the shape {array.shape}. '{EMBEDDING}' has a vector for each "
                    "row, and any other column a number"
                )
        if len(lengths := {len(array): name for name, array in arrays.items()}) > 1:
            listed = ", ".join(f"{length} in '{name}'" for length, name in lengths.items())
            self._refuse(f"columns of different lengths: {listed}. Give each a value for each row")

    def _columns_of(self, schema: pa.Schema, has_times: bool) -> Columns:
        declared = self._spec.traits.modality
        # Transcripts often have no times, so the rows of words are steps unless declared otherwise.
        is_timed = declared.is_timed if declared else has_times and self._spec.input != "words"
        columns = Columns.of(schema, is_timed)
        if declared:
            needed = [TIME] * is_timed + [EMBEDDING] * declared.is_embedding
            present = {*schema.names[1:], *[TIME] * has_times}
            if missing := set(filter(None, [*needed, declared.weight_column])) - present:
                self._refuse(f"no column {shown(missing)}, which its modality needs. Add it")
            if EMBEDDING in present and not declared.is_embedding:
                self._refuse(f"an '{EMBEDDING}'. Set is_embedding=True in its modality")
        self._columns = self._columns or columns
        if columns != self._columns or set(schema.names) != set((self._schema or schema).names):
            self._refuse("other columns in one part than in the first. Give each part the same")
        return columns

    def _require_times(self, times: np.ndarray) -> None:
        if np.isnan(times).any():
            self._refuse("a row with no time. Give every row its time, or none")
        latest = (self._recording_seconds or np.inf) + _LATEST_OVERRUN_SECONDS
        if times.min() < 0 or times.max() > latest:
            self._refuse(
                f"times from {times.min():g} to {times.max():g}, which are outside the recording. "
                "Give seconds from its start"
            )
        if (np.diff(times, prepend=self._last_time) < 0).any():
            self._refuse(
                "times that go back. Count them from the recording's start, not the stretch's, and "
                "give the rows in that order"
            )
        self._last_time = times[-1]

    def _measured_rows(self, arrays: dict[str, np.ndarray], columns: Columns) -> np.ndarray:
        if columns.embedding_width:
            is_known = ~np.isnan(arrays[EMBEDDING])
            if (is_known.any(axis=1) != is_known.all(axis=1)).any():
                self._refuse("an embedding with some values missing. Give all of them, or none")
            return is_known[:, 0]
        is_known = ~np.isnan([arrays[name] for name in columns.names])
        self._measured.update(np.array(columns.names)[is_known.any(axis=1)])
        return np.any(is_known, axis=0)

    def _refuse(self, fault: str) -> NoReturn:
        raise EvimoodError(f"{self._spec.title}: `extract` returned {fault}.") from None


def _column_type(array: np.ndarray) -> pa.DataType:
    return embedding_type(array.shape[1]) if array.ndim == 2 else pa.float32()
