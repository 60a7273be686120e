"""Reading a corpus's folder under features/, as the models and the reports do."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evimood.corpora.published import (
    MANIFEST,
    QUALITY,
    QUALITY_SCHEMA,
    SPEAKERS,
    SPEAKERS_SCHEMA,
    TRANSCRIPTS,
    TURNS,
    PublishedFolder,
)
from evimood.errors import EvimoodError
from evimood.extractors.base import InputType
from evimood.extractors.built_in import BuiltIn
from evimood.extractors.columns import Columns, KindDescription
from evimood.extractors.modality import Modality
from evimood.extractors.recipes import Recipe
from evimood.extractors.registry import built_in_classes, built_in_inputs, built_in_of, in_order
from evimood.extractors.text.extractor import Text
from evimood.settings.corpora import ORDER_COLUMNS, OWN_FIELDS
from evimood.settings.scales import Scale

if TYPE_CHECKING:
    import pandas as pd

_RowGroups = tuple[Path, pq.FileMetaData, list[int]]


class Features(PublishedFolder):
    """A corpus's published folder."""

    @property
    def scale(self) -> Scale | None:
        return self.about.scale

    @cached_property
    def manifest(self) -> pd.DataFrame:
        manifest = pq.read_table(self.folder / MANIFEST).to_pandas()
        return manifest.reindex(columns=list(dict.fromkeys([*manifest, *ORDER_COLUMNS])))

    @cached_property
    def measures(self) -> pd.DataFrame:
        """A row for each visit, or none if it was published before there were measures."""
        table = self.measures_table().to_pandas()
        about = ["score", "label", *ORDER_COLUMNS, *self.about.covariate_columns]
        return table.reindex(columns=list(dict.fromkeys([*table, *about])))

    @property
    def covariates(self) -> list[str]:
        """Those that the analyses use."""
        if self.about.covariates is None:
            return [name for name in OWN_FIELDS if self.manifest[name].notna().any()]
        return list(self.about.covariates)

    @property
    def label_meaning(self) -> str | None:
        """What label 1 means: the user's words, or the cut-off that every label follows."""
        if stated := self.about.label_means:
            return stated.rstrip(".")
        scale, rows = self.scale, self.manifest.dropna(subset="label")
        if scale is None or scale.cutoff is None or rows.empty or rows.score.isna().any():
            return None
        if ((rows.score >= scale.cutoff) != rows.label).any():
            return None
        return f"{scale.title if scale.questionnaire else 'a score'} of {scale.cutoff:g} or more"

    @cached_property
    def quality(self) -> pd.DataFrame:
        quality = pq.read_table(self.folder / QUALITY).to_pandas()
        return quality.reindex(columns=QUALITY_SCHEMA.names)  # the first release wrote fewer

    @cached_property
    def speakers(self) -> pd.DataFrame:
        """A row for each speaker, in the recordings whose files tell speakers apart."""
        path = self.folder / SPEAKERS
        is_ours = path.exists() and pq.read_schema(path).equals(SPEAKERS_SCHEMA)
        return (pq.read_table(path) if is_ours else SPEAKERS_SCHEMA.empty_table()).to_pandas()

    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        return {kind: self.recipe(kind) for kind in self.kinds}

    @property
    def transcript_recipe(self) -> Recipe | None:
        return self.recipe(TRANSCRIPTS) if self.shards(TRANSCRIPTS) else None

    @property
    def is_diarized(self) -> bool:
        return bool(self.shards(TURNS))

    @property
    def modalities(self) -> dict[str, Modality]:
        """For each of `kinds`, in that order."""
        return {kind: self.modality(kind) for kind in self.kinds}

    def modality(self, kind: str) -> Modality:
        """Also of a kind that gave no rows here."""
        maker = self._makers.get(kind) or built_in_classes().get(kind)
        return (maker and maker.modality) or Columns(is_timed=False).modality(kind)

    def methods(self, kind: str) -> str:
        """Its sentence of methods text."""
        return self._makers[kind].methods

    def first_kind_from(self, *sources: InputType) -> str | None:
        """Of the kinds in the quality table, the first that is made from one of these inputs."""
        inputs = built_in_inputs() | {kind: [maker.input] for kind, maker in self._makers.items()}
        kinds = in_order(self.quality.kind)
        return next((kind for kind in kinds if set(inputs.get(kind, ())) & set(sources)), None)

    def model_input(self, kind: str, rows: pa.Table) -> np.ndarray:
        """Of one recording's `rows`: float32, (rows, inputs), and NaN where a value is missing."""
        maker = self._makers[kind]
        return maker.model_input(rows) if isinstance(maker, BuiltIn) else maker.inputs.matrix(rows)

    def answers(self, kind: str, rows: pa.Table) -> np.ndarray | None:
        """For each of one recording's `rows`, its answer, counted from 0. None if it has none."""
        maker = self._makers[kind]
        return maker.answers(rows) if isinstance(maker, Text) else None

    def input_names(self, kind: str) -> list[str]:
        """For each column of `model_input`."""
        if isinstance(maker := self._makers[kind], BuiltIn):
            return maker.input_names(pq.read_schema(self.shards(kind)[0]))
        return maker.inputs.input_names

    def rows(self, kind: str, recording: str) -> pa.Table | None:
        """One recording's features, read without touching the others."""
        if (kind, recording) not in self._row_groups:
            return None
        shard, metadata, groups = self._row_groups[kind, recording]
        with pq.ParquetFile(shard, metadata=metadata) as file:
            return file.read_row_groups(groups, use_threads=False)

    @cached_property
    def _makers(self) -> dict[str, BuiltIn | KindDescription]:
        return {kind: self._maker(kind) for kind in self.kinds}

    def _maker(self, kind: str) -> BuiltIn | KindDescription:
        if described := self._metadata(kind).get(b"evimood.kind"):
            return KindDescription.model_validate_json(described)
        if extractor := built_in_of(self.recipes[kind]):
            return extractor
        raise EvimoodError(f"{self.folder / kind} was written by a later Evimood. Upgrade Evimood.")

    @cached_property
    def _row_groups(self) -> dict[tuple[str, str], _RowGroups]:
        index: dict[tuple[str, str], _RowGroups] = {}
        for kind in self.kinds:
            for shard in self.shards(kind):
                metadata = pq.read_metadata(shard)
                for group in range(metadata.num_row_groups):
                    recording = metadata.row_group(group).column(0).statistics.min
                    index.setdefault((kind, recording), (shard, metadata, []))[2].append(group)
        return index
