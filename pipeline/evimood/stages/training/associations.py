"""Analyses one corpus's measures."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from evimood.estimators.records import Record
from evimood.evaluation.associations.analysis import analyse
from evimood.evaluation.associations.results import (
    Association,
    AssociationResults,
    Change,
    Reliability,
)
from evimood.extraction.published import Features
from evimood.runtime.files import make_folder, write_json
from evimood.runtime.layout import Study
from evimood.stages.training.trained import Totals, Trained

_INTERVALS = ("estimate", "standardised", "icc", "sdc", "steady_icc", "steady_sdc")
_FIRST_COLUMNS = ("measure", "effect", "arm", "against")


def train(study: Study, name: str) -> Trained:
    features = Features(study.features / name)
    visits = features.measures
    if not features.about.is_each_id_one_person:
        visits = visits.sort_values("score", key=pd.isna, kind="stable").drop_duplicates("subject")
    results = analyse(visits, features.covariates)
    totals: Totals = {
        effect: {"found": float(len(results.found(effect))), "detectable": round(size.corrected, 4)}
        for effect, size in results.detectable.items()
    }
    return Trained(partial(_write, results), totals)


def _write(results: AssociationResults, folder: Path) -> None:
    make_folder(folder)
    for name, record, rows in (
        ("associations", Association, results.associations),
        ("change", Change, results.changes),
        ("reliability", Reliability, results.reliabilities),
    ):
        _table(record, rows).to_parquet(folder / f"{name}.parquet", index=False)
    write_json(folder / "summary.json", results.model_dump(mode="json"))


def _table(record: type[Record], rows: Sequence[Record]) -> pd.DataFrame:
    """The ends of `estimate` are `low` and `high`, and those of `icc` are `icc_low` and so on."""
    columns = {}
    for field in sorted(record.model_fields, key=lambda field: field not in _FIRST_COLUMNS):
        values = [getattr(row, field) for row in rows]
        if field in _INTERVALS:
            prefix = "" if field == "estimate" else f"{field}_"
            for part, name in enumerate([field, f"{prefix}low", f"{prefix}high"]):
                columns[name] = pd.Series([value and value[part] for value in values], dtype=float)
        else:
            columns[field] = pd.Series(values, dtype="str" if field in _FIRST_COLUMNS else None)
    return pd.DataFrame(columns)
