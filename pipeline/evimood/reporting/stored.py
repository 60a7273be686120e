"""Everything that the earlier stages stored, opened once for all the pages."""

from typing import Any

import pandas as pd

from evimood.extraction.published import Features
from evimood.reporting.data import CorpusReport
from evimood.reporting.severity.results import SeverityResults
from evimood.runtime.files import read_json
from evimood.runtime.layout import Study


class Stored:
    def __init__(self, study: Study) -> None:
        self.params = params = study.params
        self.corpora = [CorpusReport(Features(study.features / name)) for name in params.corpora]
        self.severity: list[SeverityResults] = []
        self.severity_not_run: dict[str, str] = {}
        for name in params.severity.studies:
            summary = read_json(study.severity_models / name / "summary.json")
            if "not_run" in summary:
                self.severity_not_run[name] = summary["not_run"]
            else:
                rows = pd.read_parquet(study.severity_models / name / "predictions.parquet")
                self.severity.append(SeverityResults(name, summary, rows))
        self.analyses: dict[str, Any] = read_json(study.sequential_models / "analyses.json")
        self.orders: dict[str, dict[str, Any]] = {
            name: read_json(study.sequential_models / name / "summary.json")
            for name in params.sequential.orders
            if name not in self.analyses["not_run"]
        }

    @property
    def synthetic(self) -> list[str]:
        return [own.name for own in self.corpora if own.manifest.synthetic.any()]
