"""A published folder of features, as a study's output and as the corpus format `features`."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from evimood.corpora.manifest import Reading, Recording
from evimood.errors import EvimoodError
from evimood.extractors.recipes import Recipe
from evimood.extractors.registry import built_in_inputs, in_order
from evimood.extractors.requests import FORMAT_VERSION
from evimood.measures import files as measure_files
from evimood.runtime.files import exists, is_file
from evimood.settings.corpora import ORDER_COLUMNS, OWN_FIELDS, CorpusSettings
from evimood.settings.scales import Scale

MANIFEST, QUALITY, SPEAKERS = "manifest.parquet", "quality.parquet", "speakers.parquet"
MEASURES = measure_files.PARQUET
TRANSCRIPTS, TURNS = "transcripts", "turns"
QUALITY_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("recording", "kind", "status", "reason"), pa.string()),
        "rows": pa.int64(),
        **dict.fromkeys(("seconds", "seconds_kept", "share_tracked"), pa.float64()),
        "errata": pa.string(),
        "fingerprint": pa.string(),
        "participant_by": pa.string(),
        "first_fingerprint": pa.string(),
    },
    metadata={"evimood.format_version": str(FORMAT_VERSION)},
)
SPEAKERS_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("recording", "speaker", "role"), pa.string()),
        "words": pa.int64(),
        "seconds": pa.float64(),
    },
    metadata=QUALITY_SCHEMA.metadata,
)
TURNS_SCHEMA = pa.schema(
    {
        "recording": pa.string(),
        **dict.fromkeys(("start", "end"), pa.float64()),
        **dict.fromkeys(("speaker", "role"), pa.string()),
    },
    metadata=QUALITY_SCHEMA.metadata,
)
_SHARDS = "part-[0-9][0-9][0-9][0-9][0-9].parquet"  # a user's files may lie beside them
_CARRIED_COLUMNS = (
    *("subject", "visit", "recording", "task", "text"),
    *("score", "label", "split", "gender", "age", "synthetic"),
)
_FEWEST_TELLING_ROWS = 5  # two people can give one short answer


@dataclass(frozen=True)
class About:
    """What a published manifest says of its corpus."""

    format: str  # of the raw corpus, however often the folder has been handed on
    scale: Scale | None
    label_means: str | None
    notes: list[str]
    shares_people_across_splits: bool
    # Release 0.1.0 wrote none of these.
    covariates: tuple[str, ...] | None = None  # those that the analyses use
    covariate_columns: tuple[str, ...] = OWN_FIELDS  # all that are kept
    is_ordered: bool = False  # whether the manifest has the order of the visits

    @property
    def is_each_id_one_person(self) -> bool:
        """If not, nothing can be said of change within a person."""
        return self.format != "pdch"

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        checked, scale = TypeAdapter(cls).validate_json(text), json.loads(text)["scale"]
        return replace(checked, scale=scale and Scale(**scale))  # whole numbers stay whole


class PublishedFolder:
    """Everything in it is data, so reading a folder from someone else runs no code."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.name = folder, folder.name
        if not exists(folder / MANIFEST):
            raise EvimoodError(f"There is no {folder / MANIFEST}. Run `dvc repro extract` first.")
        metadata = pq.read_schema(folder / MANIFEST).metadata or {}
        if int(metadata[b"evimood.format_version"]) > FORMAT_VERSION:
            raise EvimoodError(f"{folder} was written by a later Evimood. Upgrade Evimood.")
        self.about = About.from_json(metadata[b"evimood.corpus"])
        self.kinds = in_order(path.name for path in folder.iterdir() if self._is_kind(path.name))

    def shards(self, dataset: str) -> list[Path]:
        return sorted((self.folder / dataset).glob(_SHARDS))

    def recipe(self, dataset: str) -> Recipe:
        return Recipe.model_validate_json(self._metadata(dataset)[b"evimood.recipe"])

    def measures_table(self) -> pa.Table:
        """It has no rows if the folder was published before there were measures."""
        if not exists(self.folder / MEASURES):
            ids = pa.schema(dict.fromkeys(("subject", "visit"), pa.string())).empty_table()
            return measure_files.measures_table(ids, [])
        table = pq.read_table(self.folder / MEASURES)
        if int(table.schema.metadata[measure_files.VERSION_KEY]) > measure_files.VERSION:
            raise EvimoodError(f"{self.folder} was written by a later Evimood. Upgrade Evimood.")
        return table

    @cached_property
    def files(self) -> list[Path]:
        """Those that Evimood wrote."""
        tables = [self.folder / name for name in (MANIFEST, QUALITY, SPEAKERS, MEASURES)]
        datasets = (*self.kinds, TRANSCRIPTS, TURNS)
        shards = [shard for name in datasets for shard in self.shards(name)]
        return [*filter(Path.exists, tables), *shards]

    def _metadata(self, dataset: str) -> dict[bytes, bytes]:
        return pq.read_schema(self.shards(dataset)[0]).metadata or {}

    def _is_kind(self, name: str) -> bool:
        """A copy of a kind's folder under another name is none."""
        if not self.shards(name):
            return False
        if name in built_in_inputs():
            return True
        return b"evimood.kind" in self._metadata(name) and self.recipe(name).extractor == name


def read(path: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    """The reader of the format `features`."""
    if not is_file(path / MANIFEST):
        inner = sorted(file.parent for file in path.glob(f"*/{MANIFEST}"))
        example = inner[0] if inner else "features/clinic"
        raise EvimoodError(
            f"{path} holds no {MANIFEST}. Give the folder of one corpus's published features, "
            f"such as {example}."
        )
    try:
        published = PublishedFolder(path)
        fingerprints = _telling_fingerprints(published)
        about = published.about
        others = sorted(set(about.covariate_columns) - set(OWN_FIELDS))
        columns = [*_CARRIED_COLUMNS, *ORDER_COLUMNS * about.is_ordered, *others]
        rows = pq.read_table(path / MANIFEST).select(columns).to_pylist()
        _require_whole(published, {row["recording"] for row in rows})
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError) as error:
        raise _not_whole(path, f"{type(error).__name__}: {str(error).splitlines()[0]}") from None
    for row in rows:
        row["covariates"] = tuple((k, value) for k in others if (value := row.pop(k)) is not None)
    recordings = [Recording(**row, fingerprints=fingerprints[row["recording"]]) for row in rows]
    if settings.cutoff is not None and _labels_follow_scores(recordings, published.about):
        recordings = [replace(r, label=None) if r.score is not None else r for r in recordings]
    return Reading(recordings, [*about.notes], published)


def _telling_fingerprints(published: PublishedFolder) -> dict[str, tuple[str, ...]]:
    """By recording, the keys that no one else's recording would have."""
    fingerprints: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for row in pq.read_table(published.folder / QUALITY).to_pylist():
        if row["status"] == "ok" and (row["seconds"] or row["rows"] >= _FEWEST_TELLING_ROWS):
            fingerprints[row["recording"]] += (row["fingerprint"],)
    return fingerprints


def _require_whole(published: PublishedFolder, recordings: set[str]) -> None:
    """A sender may leave a whole kind out, but part of one would pass for missing recordings."""
    row_counts = {file: pq.read_metadata(file).num_rows for file in published.files}
    quality = pq.read_table(published.folder / QUALITY).to_pylist()
    if {row["recording"] for row in quality} != recordings:
        raise _not_whole(published.folder, f"{MANIFEST} and {QUALITY} list different recordings")
    for kind in published.kinds:
        published.recipe(kind)
        listed = sum(row["rows"] for row in quality if row["kind"] == kind)
        stored = sum(row_counts[shard] for shard in published.shards(kind))
        if stored != listed:
            raise _not_whole(published.folder, f"{kind}/ has {stored} of {listed} rows")


def _not_whole(folder: Path, cause: str) -> EvimoodError:
    return EvimoodError(
        f"{folder} is not a whole folder of features as Evimood wrote it ({cause}). Copy it again."
    )


def _labels_follow_scores(recordings: list[Recording], about: About) -> bool:
    """A diagnosis does not change with the cut-off."""
    cutoff = about.scale.cutoff if about.scale else None
    scored = ((r.label, r.score) for r in recordings if r.score is not None)
    return cutoff is not None and all(label == (score >= cutoff) for label, score in scored)
