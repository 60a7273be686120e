"""`evimood evaluate`: a second site tests a model that it received."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import JsonValue

from evimood.errors import EvimoodError
from evimood.estimators.severity.model import SeverityModel
from evimood.evaluation.sequential import results as sequential
from evimood.evaluation.severity import results as severity
from evimood.inference import external
from evimood.inference.answers import open_model
from evimood.inference.corpus import current_features, new_folder
from evimood.inference.external_sequential import sequential_test
from evimood.reporting import evaluation
from evimood.reporting.blocks import Paragraph
from evimood.reporting.cards import write_severity_card
from evimood.reporting.exports import export
from evimood.reporting.pages import render
from evimood.reporting.sequential import external as sequential_page
from evimood.reporting.severity.report import HeldOutReport
from evimood.runtime.digests import digest
from evimood.runtime.files import creating_folder, read_json, write_json, write_text
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing


@dataclass(frozen=True)
class Evaluation:
    page: Path
    results: severity.ExternalResults | sequential.ExternalResults
    predictions: pd.DataFrame
    findings: list[str]

    @property
    def summary(self) -> dict[str, JsonValue]:
        """The results as summary.json holds them."""
        return self.results.model_dump(mode="json")

    def __str__(self) -> str:
        return "\n".join([*self.findings, f"The report is {self.page}"]).replace("**", "")


def evaluate(
    model: str | Path, corpus: str, study: str | Path = ".", recalibrate: str | Path | None = None
) -> Evaluation:
    """Writes reports/evaluations/<corpus>-<model's digest>/.

    `recalibrate` names a new folder for a copy whose intervals come from this corpus's subjects.
    """
    opened, received = Study.open(study), open_model(model)
    if recalibrate and not isinstance(received, SeverityModel):
        raise EvimoodError(
            "A sequential model has no intervals to recalibrate. Use `evimood learn`."
        )
    out = new_folder(recalibrate, opened) if recalibrate else None
    features = current_features(opened, corpus, received.description.recipes)
    results: severity.ExternalResults | sequential.ExternalResults
    if isinstance(received, SeverityModel):
        test = external.SeverityTest(received, features)
        results, predictions = test.results, test.held_out.predictions
        if out:
            copy, figures = test.recalibrated()
            results = results.model_copy(update={"recalibrated": figures})
            with creating_folder(out) as draft:
                copy.save(draft)
                write_severity_card(
                    draft, copy.description, HeldOutReport(corpus, results, predictions)
                )
        blocks = list(evaluation.severity(results, predictions, received.description, out))
    else:
        results, predictions = sequential_test(received, features)
        blocks = list(sequential_page.blocks(corpus, results, received.description))

    model_digest = digest(read_json(Path(model) / "model.json"))
    folder = opened.reports / "evaluations" / f"{corpus}-{model_digest[:8]}"
    with publishing(opened, folder) as draft:
        export(blocks, draft, corpus)
        predictions.to_parquet(draft / "predictions.parquet", index=False)
        write_json(draft / "summary.json", results.model_dump(mode="json"))
        synthetic = [corpus] * bool(features.manifest.synthetic.any())
        write_text(
            draft / "index.html",
            render(f"Evaluation on {corpus}", blocks, {}, ".", synthetic, draft),
        )
    findings = [b.text for b in blocks if isinstance(b, Paragraph) and b.style != "quiet"]
    return Evaluation(folder / "index.html", results, predictions, findings)
