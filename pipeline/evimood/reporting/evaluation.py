"""The page of `evimood evaluate`."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from evimood.estimators.sequential.model import SequentialDescription
from evimood.estimators.severity.model import SeverityDescription
from evimood.evaluation.sequential import results as sequential_results
from evimood.evaluation.severity import results as severity_results
from evimood.reporting.blocks import Block, Details, Heading, Paragraph, Table, count, share, text
from evimood.reporting.sequential.orders import PER_DOMAIN
from evimood.reporting.severity import accuracy, findings, page, uncertainty
from evimood.reporting.severity.report import HeldOutReport
from evimood.reporting.wording import BRACKETS, counted, listed, percent, population, with_ci


def severity(
    results: severity_results.ExternalResults,
    predictions: pd.DataFrame,
    model: SeverityDescription,
    recalibrated: Path | None,
) -> Iterator[Block]:
    report = HeldOutReport(results.corpora[0], results, predictions)
    yield from page.summary(report)
    yield from _declined(report.name, results.declined, results.offered_visits)
    yield from map(Paragraph, findings.dropped(report))
    if recalibrated and (after := results.recalibrated):
        yield Paragraph(
            f"A copy with intervals and calls from these subjects is in the folder {recalibrated.name}. By "
            f"cross-validation they hold {percent(after.coverage)} of the outcomes, with a mean "
            f"width of {after.width:.1f}. Its estimates are the same, unless they are "
            "probabilities of a label."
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


def sequential(
    name: str, results: sequential_results.ExternalResults, model: SequentialDescription
) -> Iterator[Block]:
    yield Paragraph(
        f"After learning {listed(domain.name for domain in model.domains)}, the model's balanced "
        f"accuracy on {name} is **{with_ci(results.groups['everyone'].balanced_accuracy)}**, "
        "where chance is 0.50."
    )
    yield from _declined(name, results.declined, results.offered_visits)
    yield Table(
        f"{name}-measures",
        "Every measure",
        f"A probability over 0.5 is called positive. {BRACKETS}",
        [text("Group"), count("Visits"), *map(share, PER_DOMAIN.values())],
        [
            [title, group.visits, *(getattr(group, key) for key in PER_DOMAIN)]
            for title, group in results.groups.items()
        ],
    )


def _declined(name: str, by_reason: dict[str, int], offered: int) -> Iterator[Block]:
    declined = sum(by_reason.values())
    yield Paragraph(
        f"The model **declined {declined} of {counted(offered, 'visit')}** "
        f"({percent(declined / offered)})." + " All figures are for the rest." * bool(declined)
    )
    if declined:
        columns = [text("Reason"), count("Visits")]
        yield Table(f"{name}-declined", "Declined visits", "", columns, list(by_reason.items()))
