"""`evimood evaluate`: a second site tests a model that it received."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from evimood.errors import EvimoodError
from evimood.evaluation.model_files import describe_model
from evimood.evaluation.severity.model import SeverityModel
from evimood.inference import external
from evimood.inference.answers import open_model
from evimood.inference.corpus import current_features, new_folder
from evimood.reporting import evaluation
from evimood.reporting.blocks import Block, Paragraph
from evimood.reporting.cards import write_card
from evimood.reporting.exports import export
from evimood.reporting.pages import render
from evimood.reporting.severity.results import SeverityResults
from evimood.runtime.digests import digest
from evimood.runtime.files import creating_folder, write_json, write_text
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing


@dataclass(frozen=True)
class Evaluation:
    page: Path
    summary: dict[str, Any]
    predictions: pd.DataFrame
    findings: list[str]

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
    features = current_features(opened, corpus, received.about["recipes"])
    blocks: list[Block]
    if isinstance(received, SeverityModel):
        test = external.SeverityTest(received, features)
        summary, predictions = test.summary(), test.held_out.predictions
        if out:
            recalibrated, summary["recalibrated"] = test.recalibrated()
            with creating_folder(out) as draft:
                recalibrated.save(draft)
                write_card(draft)
        blocks = list(
            evaluation.severity(SeverityResults(corpus, summary, predictions), received.about, out)
        )
    else:
        summary, predictions = external.sequential_test(received, features)
        blocks = list(evaluation.sequential(corpus, summary, received.about))

    folder = opened.reports / "evaluations" / f"{corpus}-{digest(describe_model(Path(model)))[:8]}"
    with publishing(opened, folder) as draft:
        export(blocks, draft)
        predictions.to_parquet(draft / "predictions.parquet", index=False)
        write_json(draft / "summary.json", summary)
        synthetic = [corpus] * bool(features.manifest.synthetic.any())
        write_text(
            draft / "index.html", render(f"Evaluation on {corpus}", blocks, {}, ".", synthetic)
        )
    findings = [own.text for own in blocks if isinstance(own, Paragraph) and own.style != "quiet"]
    return Evaluation(folder / "index.html", summary, predictions, findings)
