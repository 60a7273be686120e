"""Feature files in the store, and what became of each request."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evimood.errors import DamagedInputError
from evimood.extractors.recipes import provenance
from evimood.extractors.requests import FORMAT_VERSION, Request
from evimood.extractors.revisions import confirmation, revision_of
from evimood.runtime.files import read_json, write_json
from evimood.runtime.store import is_stored, storing

Status = Literal["ok", "empty", "failed", "absent", "filtered"]
STATUSES: tuple[Status, ...] = get_args(Status)
_ROW_GROUP_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    rows: int = 0
    seconds: float | None = None
    seconds_kept: float | None = None
    share_tracked: float | None = None


def timed_schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({"time": pa.float64(), **columns})


def embedding_type(width: int) -> pa.DataType:
    return pa.list_(pa.field("element", pa.float32()), width)


def embedding_matrix(table: pa.Table) -> np.ndarray:
    return table["embedding"].combine_chunks().flatten().to_numpy().reshape(table.num_rows, -1)


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    # Floats neither repeat nor need statistics, and skipping both makes writing much faster.
    ids = [name for name in schema.names if name == "recording"]
    return pq.ParquetWriter(path, schema, use_dictionary=ids, write_statistics=ids)


class FeatureWriter:
    """Appends rows, keeping only one row group in memory."""

    def __init__(self, writer: pq.ParquetWriter) -> None:
        self._writer = writer
        self._pending: list[pa.RecordBatch] = []
        self._pending_bytes = 0
        self.rows = 0

    def batch_of(self, columns: Mapping[str, Any]) -> pa.RecordBatch:
        """NaN becomes null. A matrix becomes one list column."""
        schema = self._writer.schema
        arrays = [_array(columns[field.name], field.type) for field in schema]
        return pa.record_batch(arrays, schema=schema)

    def add(self, columns: Mapping[str, Any]) -> None:
        self.add_batch(self.batch_of(columns))

    def add_batch(self, batch: pa.RecordBatch) -> None:
        self._pending.append(batch)
        self._pending_bytes += batch.nbytes
        self.rows += batch.num_rows
        if self._pending_bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def finish(
        self, empty_because: str | None, doubt: str | None = None, **measures: float | None
    ) -> None:
        self._flush()
        status: Status = "empty" if empty_because else "ok"
        outcome = Outcome(status, empty_because or doubt, self.rows, **measures)
        self._writer.add_key_value_metadata({"evimood.outcome": json.dumps(asdict(outcome))})

    def finish_tracked(
        self, tracked: int, frames: int, seconds: float, doubt: str | None = None
    ) -> None:
        if not frames:
            return self.finish("no video track")
        share = tracked / frames
        reason = None if tracked else ": ".join(filter(None, ["no face found", doubt]))
        self.finish(
            reason, doubt, seconds=seconds, seconds_kept=share * seconds, share_tracked=share
        )

    def _flush(self) -> None:
        if any(batch.num_rows for batch in self._pending):
            self._writer.write_table(pa.Table.from_batches(self._pending))
        self._pending, self._pending_bytes = [], 0


@contextmanager
def writing(request: Request, schema: pa.Schema) -> Iterator[FeatureWriter]:
    described = schema.with_metadata(
        {
            "evimood.format_version": str(FORMAT_VERSION),
            "evimood.recipe": json.dumps(request.recipe, sort_keys=True),
            "evimood.provenance": json.dumps(provenance(request.extractor)),
        }
    )
    with storing(request.entry) as draft, parquet_writer(draft, described) as writer:
        yield FeatureWriter(writer)
        writer.add_key_value_metadata({"evimood.revision": str(revision_of(request.extractor))})


@contextmanager
def remembering_damage(*requests: Request) -> Iterator[None]:
    """Stores the verdict on a damaged file, so that it is not decoded again."""
    try:
        yield
    except DamagedInputError as error:
        for request in requests:
            sources = request.input.sources
            position = next((i for i, source in enumerate(sources) if source == error.source), 0)
            with storing(_verdict(request)) as draft:
                write_json(draft, {"source": position, "reason": str(error)})


def stored_outcome(request: Request) -> Outcome | None:
    """None if the work is still to do."""
    if is_stored(_verdict(request)):
        verdict = read_json(_verdict(request))
        names = [f"{source.name}: " for source in request.input.sources] or [""]
        return Outcome("failed", names[verdict["source"]] + verdict["reason"])
    if not is_stored(request.entry):
        return None
    metadata = pq.read_metadata(request.entry).metadata
    if not is_latest_revision(metadata, request) and not is_stored(confirmation(request)):
        return None
    return Outcome(**json.loads(metadata[b"evimood.outcome"]))


def is_latest_revision(metadata: Mapping[bytes, bytes], request: Request) -> bool:
    return int(metadata.get(b"evimood.revision", 0)) >= revision_of(request.extractor)


def _verdict(request: Request) -> Path:
    return request.entry.with_suffix(".damaged.json")


def _array(values: Any, kind: pa.DataType) -> pa.Array:
    if pa.types.is_fixed_size_list(kind):
        flat = pa.array(np.ravel(values), kind.value_type)
        return pa.FixedSizeListArray.from_arrays(flat, type=kind)
    return pa.array(values, kind, from_pandas=True)
