"""Feature files in the store, and what became of each request."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from evimood.errors import DamagedInputError
from evimood.extractors.columns import RecordingColumns
from evimood.extractors.requests import FORMAT_VERSION, Request
from evimood.extractors.revisions import confirmation
from evimood.runtime.files import read_json, write_json
from evimood.runtime.store import is_stored, storing

Status = Literal["ok", "empty", "failed", "absent", "filtered"]
STATUSES: tuple[Status, ...] = get_args(Status)
# The metadata that is true of one entry only, and not of a file that joins several.
ENTRY_METADATA = {b"evimood.outcome", b"evimood.revision", b"evimood.columns"}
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


def record_batch(columns: Mapping[str, ArrayLike], schema: pa.Schema) -> pa.RecordBatch:
    """NaN becomes null. A matrix becomes one list column."""
    arrays = [_array(columns[field.name], field.type) for field in schema]
    return pa.record_batch(arrays, schema=schema)


def parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    # Floats neither repeat nor need statistics, and skipping both makes writing much faster.
    ids = [name for name in schema.names if name == "recording"]
    return pq.ParquetWriter(path, schema, use_dictionary=ids, write_statistics=ids)


class FeatureWriter:
    """Appends rows, keeping only one row group in memory."""

    def __init__(
        self, request: Request, draft: Path, schema: pa.Schema | None, closing: ExitStack
    ) -> None:
        """With no `schema`, the first batch gives it."""
        self._request, self._draft, self._closing = request, draft, closing
        self._writer: pq.ParquetWriter | None = None
        self._pending: list[pa.RecordBatch] = []
        self._pending_bytes = 0
        self.schema, self.rows = schema, 0
        self.columns: RecordingColumns | None = None  # stored for a kind with no fixed schema

    def add(self, columns: Mapping[str, ArrayLike]) -> None:
        self.add_batch(record_batch(columns, self.schema))

    def add_batch(self, batch: pa.RecordBatch) -> None:
        self.schema = self.schema or batch.schema
        self._pending.append(batch)
        self._pending_bytes += batch.nbytes
        self.rows += batch.num_rows
        if self._pending_bytes >= _ROW_GROUP_BYTES:
            self._flush()

    def finish(
        self, empty_because: str | None, warning: str | None = None, **measures: float | None
    ) -> None:
        self._flush()
        status: Status = "empty" if empty_because else "ok"
        outcome = Outcome(status, empty_because or warning, self.rows, **measures)
        metadata = {
            "evimood.outcome": json.dumps(asdict(outcome)),
            "evimood.revision": str(self._request.extractor.revision),
        }
        if self.columns:
            metadata["evimood.columns"] = self.columns.model_dump_json()
        self._opened().add_key_value_metadata(metadata)

    def _flush(self) -> None:
        if any(batch.num_rows for batch in self._pending):
            self._opened().write_table(pa.Table.from_batches(self._pending))
        self._pending, self._pending_bytes = [], 0

    def _opened(self) -> pq.ParquetWriter:
        if self._writer is None:
            extractor = self._request.extractor
            metadata = {
                "evimood.format_version": str(FORMAT_VERSION),
                "evimood.recipe": json.dumps(extractor.recipe.model_dump(), sort_keys=True),
                "evimood.provenance": json.dumps(_versions(extractor.traits.libraries)),
            }
            schema = (self.schema or timed_schema()).with_metadata(metadata)
            self._writer = self._closing.enter_context(parquet_writer(self._draft, schema))
        return self._writer


@contextmanager
def writing(request: Request, schema: pa.Schema | None) -> Iterator[FeatureWriter]:
    """The entry is stored if the block succeeds. Call `finish` last."""
    with storing(request.entry) as draft, ExitStack() as closing:
        yield FeatureWriter(request, draft, schema, closing)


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
    return int(metadata.get(b"evimood.revision", 0)) >= request.extractor.revision


def stored_columns(entry: Path) -> RecordingColumns | None:
    """None if its extractor declares a schema, or gave no rows."""
    described = pq.read_metadata(entry).metadata.get(b"evimood.columns")
    return RecordingColumns.model_validate_json(described) if described else None


@cache
def _versions(libraries: tuple[str, ...]) -> dict[str, str]:
    """Recorded beside the recipe, but in no key."""
    versions = {}
    for name in "evimood", "numpy", *libraries:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def _verdict(request: Request) -> Path:
    return request.entry.with_suffix(".damaged.json")


def _array(values: ArrayLike, data_type: pa.DataType) -> pa.Array:
    if pa.types.is_fixed_size_list(data_type):
        flat = pa.array(np.ravel(values), data_type.value_type)
        return pa.FixedSizeListArray.from_arrays(flat, type=data_type)
    return pa.array(values, data_type, from_pandas=True)
