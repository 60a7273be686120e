"""A corpus as a domain: a summary of each modality and a label for each visit."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evimood.evaluation.eligibility import held_out_split, too_few_labels
from evimood.evaluation.overlap import sketch
from evimood.evaluation.sequential.samples import Layout, Sample
from evimood.evaluation.splits import subject_holdout
from evimood.evaluation.summaries import Summary, summarise, summary_matrices, summary_widths
from evimood.evaluation.timelines import visit_timeline
from evimood.evaluation.visits import NotRunError, members, usable_visits
from evimood.extraction.published import Features
from evimood.extractors.entries import embedding_matrix
from evimood.runtime.digests import digest
from evimood.settings.base import Kind
from evimood.settings.sequential import SequentialSettings

_STEPS_PER_SECOND = 5


class Summaries:
    """Of any visits, labelled or not. Each lists its recordings."""

    def __init__(self, features: Features, visits: pd.DataFrame, kinds: list[Kind]) -> None:
        self.features, self.visits, self.kinds = features, visits, kinds
        self.lengths = np.zeros(len(visits), int)  # in tokens
        self._tokens = np.empty(len(visits), object)
        each = [self._summary(n, recordings) for n, recordings in enumerate(visits.recordings)]
        widths = summary_widths(each)
        self.matrices = summary_matrices(each, {k: widths[k] for k in kinds if k in widths})
        quality = features.quality[features.quality.kind.isin(kinds)].dropna(subset="fingerprint")
        known = quality.groupby("recording").fingerprint.sum().to_dict()
        self._contents = np.array(
            [digest([known.get(r) for r in own]) for own in visits.recordings]
        )

    def sample(self, layout: Layout) -> Sample:
        rows = layout.rows(self.matrices, len(self.visits))
        labels = self.visits.label.to_numpy(np.int64, na_value=0)
        return Sample(rows, labels, self.visits.subject.to_numpy(str), self._contents, self._tokens)

    def _summary(self, position: int, recordings: list[str]) -> Summary:
        timed = [kind for kind in self.kinds if kind != "text"]
        found = summarise(visit_timeline(self.features, recordings, timed, _STEPS_PER_SECOND))
        tables = [
            own
            for r in recordings
            if "text" in self.kinds and (own := self.features.rows("text", r))
        ]
        if tables:  # the mean over all the visit's tokens
            sentences = pa.concat_tables(tables)
            tokens = sentences["tokens"].to_numpy()
            found["text"] = np.average(embedding_matrix(sentences), axis=0, weights=tokens)
            self.lengths[position] = tokens.sum()
            if "token_ids" in sentences.column_names:
                self._tokens[position] = sentences["token_ids"].to_pylist()
        return found


class Domain(Summaries):
    def __init__(self, features: Features, settings: SequentialSettings) -> None:
        self.name, self._test_share = features.name, settings.test_share
        kinds = [kind for kind in features.kinds if kind in settings.modalities]
        by_recording = self.name in settings.by_recording
        visits, self.left_out = usable_visits(features, "label", kinds, by_recording)
        if obstacle := too_few_labels(members(visits, "label")):
            raise NotRunError(f"after extraction, {self.name} {obstacle}")
        self.held_out_split = held_out_split(visits.split)
        super().__init__(features, visits, kinds)

    def is_held_out(self, seed: int) -> np.ndarray:
        """By the corpus's own split, if it has one."""
        if self.held_out_split:
            return (self.visits.split == self.held_out_split).to_numpy(bool)
        labels = self.visits.label.to_numpy(int)
        chosen = subject_holdout(self.visits.subject.to_numpy(str), labels, self._test_share, seed)
        if any(len(set(labels[side])) < 2 for side in (chosen, ~chosen)):
            raise NotRunError(f"{self.name} has too few subjects to hold out some of each label")
        return chosen

    def record(self, trained_on: Sample) -> dict[str, Any]:
        """What a model says of a domain that it has learned."""
        recordings = self.features.manifest.recording
        return self.description(trained_on) | {"sketch": sketch(self.features, recordings)}

    def description(self, trained_on: Sample) -> dict[str, Any]:
        features = self.features
        return {
            "name": self.name,
            "synthetic": bool(features.manifest.synthetic.any()),
            "label": self._label_definition(),
            "scale": features.scale and asdict(features.scale),
            "modalities": list(self.matrices),
            "training_subjects": len(set(trained_on.subjects)),
        }

    def _label_definition(self) -> str:
        if stated := self.features.about["label_means"]:
            return stated
        scale, rows = self.features.scale, self.features.manifest.dropna(subset="label")
        has_rule = scale and scale.cutoff is not None and rows.score.notna().all()
        if scale and has_rule and ((rows.score >= scale.cutoff) == rows.label).all():
            return f"{scale.title} of {scale.cutoff:g} or more"
        return "the corpus's own label, with no stated definition"
