"""Settling the columns of a kind that declares none, once a corpus has been extracted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from evimood.extraction.running import Result
from evimood.extractors.columns import Columns, KindDescription, agreed_columns, shown
from evimood.extractors.entries import Outcome, stored_columns
from evimood.extractors.specs import ExtractorSpec


@dataclass(frozen=True)
class Agreement:
    description: KindDescription
    failures: dict[str, Result]  # by recording, where it has other columns
    notes: list[str]


def agreement(
    extractor: ExtractorSpec,
    results: Mapping[str, Result],
    expected: Columns | None,
    left_out: Collection[str],
) -> Agreement | None:
    """Among one kind's results, by recording. None if none has rows. See `agreed_columns`."""
    stored = {
        name: of_entry
        for name, result in results.items()
        if result.entry and result.outcome.rows and (of_entry := stored_columns(result.entry))
    }
    if not stored:
        return None
    columns, reasons = agreed_columns(stored, expected, left_out)
    kept = (stored[name] for name in stored.keys() - reasons.keys())
    unused = {name for r in kept for name in (*r.unused, *r.columns.names)} - set(columns.names)
    return Agreement(
        _described(extractor, columns),
        {name: Result(Outcome("failed", reason)) for name, reason in reasons.items()},
        [f"Columns of {extractor.name} that no model reads: {shown(unused)}."] * bool(unused),
    )


def _described(extractor: ExtractorSpec, columns: Columns) -> KindDescription:
    traits, modality = extractor.traits, extractor.traits.modality
    if modality:
        columns = columns.model_copy(update={"is_timed": modality.is_timed})
    return KindDescription(
        input=traits.input,
        columns=columns,
        modality=modality or columns.modality(extractor.name),
        methods=traits.methods,
    )
