"""The page of `evimood evaluate`."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from evimood.estimators.severity.model import SeverityDescription
from evimood.evaluation.severity import results as severity_results
from evimood.reporting.blocks import Block, Details, Heading, Paragraph, Table, count, text
from evimood.reporting.severity import accuracy, findings, page, uncertainty
from evimood.reporting.severity.report import HeldOutReport
from evimood.reporting.wording import counted, percent, population


def severity(
    results: severity_results.ExternalResults,
    predictions: pd.DataFrame,
    model: SeverityDescription,
    recalibrated: Path | None,
) -> Iterator[Block]:
    report = HeldOutReport(results.corpora[0], results, predictions)
    yield from page.summary(report)
    yield from declined(report.name, results.declined, results.offered_visits)
    yield from map(Paragraph, findings.dropped(report))
    if recalibrated and (after := results.recalibrated):
        yield Paragraph(
            f"A copy with intervals and calls from these subjects is in the folder "
            f"{recalibrated.name}. By cross-validation they hold {percent(after.coverage)} of the "
            f"outcomes, with a mean width of {after.width:.1f}. Its estimates are the same, unless "
            "they are probabilities of a label."
        )
    yield Paragraph(
        f"The model learned from {population(model.trained_on)}. So did the baselines, except "
        "**local-median**: the median of these very visits, which no constant guess can beat.",
        "quiet",
    )
    yield Heading("Results", "results")
    yield from accuracy.all_blocks(report)
    yield Details("The networks' uncertainty", list(uncertainty.against_error(report)))
    yield page.GLOSSARY


def declined(name: str, by_reason: dict[str, int], offered: int) -> Iterator[Block]:
    total = sum(by_reason.values())
    yield Paragraph(
        f"The model **declined {total} of {counted(offered, 'visit')}** "
        f"({percent(total / offered)})." + " All figures are for the rest." * bool(total)
    )
    if total:
        columns = [text("Reason"), count("Visits")]
        yield Table(f"{name}-declined", "Declined visits", "", columns, list(by_reason.items()))
