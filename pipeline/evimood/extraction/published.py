"""A corpus's folder under features/: written from the store with the ids added, and read back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evimood.corpora.manifest import Corpus
from evimood.corpora.speech import Speech, sound_basis
from evimood.errors import EvimoodError
from evimood.extraction.running import Result
from evimood.extractors.entries import embedding_matrix, parquet_writer
from evimood.extractors.face.columns import DESCRIPTORS
from evimood.extractors.modality import Modality
from evimood.extractors.recipes import Recipe
from evimood.extractors.requests import FORMAT_VERSION
from evimood.media.participant import Basis
from evimood.runtime.prefetch import prefetch
from evimood.settings.base import KINDS, Kind
from evimood.settings.scales import Scale

if TYPE_CHECKING:
    import pandas as pd

_SHARD_BYTES = 256 * 2**20
_OF_ONE_ENTRY = {b"evimood.outcome", b"evimood.revision"}
_NUMBER = pa.float64()
_MANIFEST_TYPES = {"score": _NUMBER, "label": pa.int8(), "age": _NUMBER, "synthetic": pa.bool_()}
_QUALITY = pa.schema(
    {
        **dict.fromkeys(("recording", "kind", "status", "reason"), pa.string()),
        "rows": pa.int64(),
        **dict.fromkeys(("seconds", "seconds_kept", "share_tracked"), _NUMBER),
        "errata": pa.string(),
        "fingerprint": pa.string(),
        "participant_by": pa.string(),
        "first_fingerprint": pa.string(),
    },
    metadata={"evimood.format_version": str(FORMAT_VERSION)},
)
_SPEAKERS = pa.schema(
    {
        **dict.fromkeys(("recording", "speaker", "role"), pa.string()),
        "words": pa.int64(),
        "seconds": _NUMBER,
    },
    metadata=_QUALITY.metadata,
)
_SHARDS = "part-[0-9][0-9][0-9][0-9][0-9].parquet"  # a user's own files may lie beside them


def write_features(
    corpus: Corpus,
    results: Mapping[tuple[str, Kind], Result],
    transcribed: Mapping[str, Result],
    speech: Mapping[str, Speech],
    folder: Path,
    earlier: Mapping[tuple[str, Kind], str],
) -> None:
    """Into a new folder. `earlier` are the `first_fingerprints` of the one that it replaces."""
    errata = {r.recording: "; ".join(r.errata) or None for r in corpus.recordings}
    bases: dict[tuple[str, Kind], Basis | None] = {}
    for own in corpus.recordings:
        if spoken := speech.get(own.recording):
            bases[own.recording, "voice"] = sound_basis(own, spoken)
            bases[own.recording, "text"] = spoken.words_basis or sound_basis(own, spoken)
    quality = [
        {
            "recording": recording,
            "kind": kind,
            **asdict(result.outcome),
            "errata": errata[recording],
            "fingerprint": result.entry and result.entry.stem,
            "first_fingerprint": earlier.get((recording, kind)),
            "participant_by": bases.get((recording, kind)) if result.outcome.rows else None,
        }
        for (recording, kind), result in results.items()
    ]
    folder.mkdir(parents=True)
    pq.write_table(_manifest(corpus), folder / "manifest.parquet")
    pq.write_table(pa.Table.from_pylist(quality, _QUALITY), folder / "quality.parquet")
    if totals := [
        {"recording": r, **asdict(total)} for r in speech for total in speech[r].speakers
    ]:
        pq.write_table(pa.Table.from_pylist(totals, _SPEAKERS), folder / "speakers.parquet")
    for kind in corpus.kinds:
        of_kind = {key[0]: result for key, result in results.items() if key[1] == kind}
        _write_dataset(of_kind, folder / kind)
    _write_dataset(transcribed, folder / "transcripts")


def first_fingerprints(folder: Path) -> dict[tuple[str, Kind], str]:
    """Those that the first release gave the recordings in a published folder, if it ran there.

    Its models know their training corpus by them, and reading a transcript anew can change one.
    """
    try:
        with pq.ParquetFile(folder / "quality.parquet") as file:
            rows = file.read().to_pylist()
    except (OSError, pa.ArrowInvalid):
        return {}
    return {
        (row["recording"], row["kind"]): key for row in rows if (key := _first_fingerprint(row))
    }


def _first_fingerprint(row: dict[str, Any]) -> str | None:
    is_ok = row.get("status") == "ok"
    return row.get("first_fingerprint", row.get("fingerprint") if is_ok else None)


def _write_dataset(results: Mapping[str, Result], folder: Path) -> None:
    entries = [(name, own.entry) for name, own in results.items() if own.entry and own.outcome.rows]
    for number, shard in enumerate(_shards(entries)):
        folder.mkdir(exist_ok=True)
        write_with_ids(shard, folder / f"part-{number:05d}.parquet", {})


def write_with_ids(entries: list[tuple[str, Path]], path: Path, metadata: dict[str, str]) -> None:
    """Copies store entries into one file. No row group holds two recordings."""
    stored = pq.read_schema(entries[0][1])
    shared = {k: v for k, v in stored.metadata.items() if k not in _OF_ONE_ENTRY}
    described = stored.with_metadata(shared | metadata)
    schema = described.insert(0, pa.field("recording", pa.string()))
    with parquet_writer(path, schema) as writer, prefetch(_with_ids(entries)) as groups:
        for rows in groups:
            writer.write_table(rows)


def _with_ids(entries: list[tuple[str, Path]]) -> Iterator[pa.Table]:
    for recording, entry in entries:
        with pq.ParquetFile(entry) as file:
            for group in range(file.num_row_groups):
                rows = file.read_row_group(group, use_threads=False)
                yield rows.add_column(0, "recording", pa.repeat(recording, rows.num_rows))


def _shards(entries: list[tuple[str, Path]]) -> Iterable[list[tuple[str, Path]]]:
    shards, size = defaultdict(list), 0
    for recording, entry in entries:
        shards[size // _SHARD_BYTES].append((recording, entry))
        size += entry.stat().st_size
    return shards.values()


def _manifest(corpus: Corpus) -> pa.Table:
    rows = [recording.as_row() for recording in corpus.recordings]
    about = {
        "format": corpus.settings.format,
        "scale": corpus.scale and asdict(corpus.scale),
        "label_means": corpus.settings.label_means,
        "notes": corpus.notes,
        "shares_people_across_splits": corpus.shares_people_across_splits,
    }
    schema = pa.schema(
        {name: _MANIFEST_TYPES.get(name, pa.string()) for name in rows[0]},
        metadata={
            "evimood.format_version": str(FORMAT_VERSION),
            "evimood.corpus": json.dumps(about),
        },
    )
    return pa.Table.from_pylist(rows, schema)


class Features:
    """A corpus's published folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        path = folder / "manifest.parquet"
        if not path.exists():
            raise EvimoodError(f"There is no {path}. Run `dvc repro extract` first.")
        metadata = pq.read_schema(path).metadata
        if int(metadata[b"evimood.format_version"]) > FORMAT_VERSION:
            raise EvimoodError(f"{folder} was written by a later Evimood. Upgrade Evimood.")
        self.about: dict[str, Any] = json.loads(metadata[b"evimood.corpus"])
        self.kinds = [kind for kind in KINDS if self._shards(kind)]

    @property
    def scale(self) -> Scale | None:
        return Scale(**self.about["scale"]) if self.about["scale"] else None

    @cached_property
    def manifest(self) -> "pd.DataFrame":
        return pq.read_table(self.folder / "manifest.parquet").to_pandas()

    @cached_property
    def quality(self) -> "pd.DataFrame":
        quality = pq.read_table(self.folder / "quality.parquet").to_pandas()
        return quality.reindex(columns=_QUALITY.names)  # the first release wrote fewer

    @cached_property
    def speakers(self) -> "pd.DataFrame":
        """A row for each speaker, in the recordings whose files tell speakers apart."""
        path = self.folder / "speakers.parquet"
        is_ours = path.exists() and pq.read_schema(path).equals(_SPEAKERS)
        return (pq.read_table(path) if is_ours else _SPEAKERS.empty_table()).to_pandas()

    @cached_property
    def recipes(self) -> dict[Kind, Recipe]:
        return {kind: self._recipe(kind) for kind in self.kinds}

    @property
    def transcript_recipe(self) -> Recipe | None:
        return self._recipe("transcripts") if self._shards("transcripts") else None

    @property
    def modalities(self) -> dict[str, Modality]:
        """For each of `kinds`, in that order."""
        return {kind: _MODALITIES[kind] for kind in self.kinds}

    def model_input(self, kind: str, rows: pa.Table) -> np.ndarray:
        """Of one recording's `rows`: float32, (rows, inputs), and NaN where a value is missing."""
        return _inputs(kind, rows, rows["time"].to_numpy())

    def input_names(self, kind: str) -> list[str]:
        """For each column of `model_input`."""
        schema = pq.read_schema(self._shards(kind)[0])
        if _MODALITIES[kind].is_embedding:
            return list(map(str, range(schema.field("embedding").type.list_size)))
        if kind == "face":
            return list(DESCRIPTORS)
        return [*(name for name in schema.names if name not in _NOT_VOICE_INPUTS), "position"]

    def _shards(self, dataset: str) -> list[Path]:
        return sorted((self.folder / dataset).glob(_SHARDS))

    def _recipe(self, dataset: str) -> Recipe:
        first = self._shards(dataset)[0]
        return json.loads(pq.read_schema(first).metadata[b"evimood.recipe"])

    def rows(self, kind: Kind, recording: str) -> pa.Table | None:
        """One recording's features, read without touching the others."""
        if (kind, recording) not in self._row_groups:
            return None
        shard, metadata, groups = self._row_groups[kind, recording]
        with pq.ParquetFile(shard, metadata=metadata) as file:
            return file.read_row_groups(groups, use_threads=False)

    @cached_property
    def _row_groups(self) -> dict[tuple[Kind, str], tuple[Path, pq.FileMetaData, list[int]]]:
        index: dict[tuple[Kind, str], tuple[Path, pq.FileMetaData, list[int]]] = {}
        for kind in self.kinds:
            for shard in self._shards(kind):
                metadata = pq.read_metadata(shard)
                for group in range(metadata.num_row_groups):
                    recording = metadata.row_group(group).column(0).statistics.min
                    index.setdefault((kind, recording), (shard, metadata, []))[2].append(group)
        return index


_MODALITIES = {
    "voice": Modality("speech"),
    "face": Modality("face"),
    "appearance": Modality("face", is_embedding=True),
    "text": Modality("text", True, False, 1, "sentences", "tokens"),
}
_PITCH = "F0semitoneFrom27.5Hz_sma3nz"
_NOT_VOICE_INPUTS = ("recording", "time", "F2bandwidth_sma3nz", "F3bandwidth_sma3nz")
# openSMILE fills these with 0 or -201 in frames that have no pitch.
_NEED_PITCH = ("F0", "jitter", "shimmer", "HNR")


def _inputs(kind: str, table: pa.Table, time: np.ndarray) -> np.ndarray:
    if _MODALITIES[kind].is_embedding:
        return embedding_matrix(table)
    if kind == "face":
        return np.column_stack([table[name].to_numpy() for name in DESCRIPTORS])
    names = [name for name in table.column_names if name not in _NOT_VOICE_INPUTS]
    # The time index is relative, since a recording's length can give its label away.
    index = (time - time[0]) / max(time[-1] - time[0], 1e-9)
    values = np.column_stack(
        [*(table[name].to_numpy() for name in names), index.astype(np.float32)]
    )
    needing_pitch = [i for i, name in enumerate(names) if any(p in name for p in _NEED_PITCH)]
    values[np.ix_(table[_PITCH].to_numpy() == 0, needing_pitch)] = np.nan
    return values
