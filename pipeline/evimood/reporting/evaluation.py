"""The page of `evimood evaluate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evimood.reporting.blocks import Block, Heading, Paragraph, Table, count, share, text
from evimood.reporting.sequential.orders import PER_DOMAIN
from evimood.reporting.severity import accuracy, uncertainty
from evimood.reporting.severity.results import SeverityResults
from evimood.reporting.wording import BRACKETS, counted, listed, percent, population, with_ci


def severity(
    own: SeverityResults, about: dict[str, Any], recalibrated: Path | None
) -> Iterator[Block]:
    yield Paragraph(own.finding)
    yield from (Paragraph(concern, "warning") for concern in own.concerns)
    yield from _declined(own.name, own.summary)
    if recalibrated:
        after = own["recalibrated"]
        yield Paragraph(
            f"A copy with intervals from these subjects is in the folder {recalibrated.name}. By "
            f"cross-validation they hold {percent(after['coverage'])} of the outcomes, with a mean "
            f"width of {after['width']:.1f}. Its estimates are the same, unless it gives a "
            "diagnosis."
        )
    yield Paragraph(
        f"The model learned from {population(about['trained_on'])}. So did the baselines, except "
        "**local-median**: the median of these very visits, which no constant guess can beat.",
        "quiet",
    )
    yield Heading("Results", "results")
    yield from accuracy.all_blocks(own)
    yield from uncertainty.against_error(own)


def sequential(name: str, summary: dict[str, Any], about: dict[str, Any]) -> Iterator[Block]:
    groups = summary["groups"]
    yield Paragraph(
        f"After learning {listed(domain['name'] for domain in about['domains'])}, the model's "
        f"balanced accuracy on {name} is **{with_ci(groups['everyone']['balanced_accuracy'])}**, "
        "where chance is 0.50."
    )
    yield from _declined(name, summary)
    yield Table(
        f"{name}-measures",
        "Every measure",
        f"A probability over 0.5 is called positive. {BRACKETS}",
        [text("Group"), count("Visits"), *map(share, PER_DOMAIN.values())],
        [
            [group, own["visits"], *(own[key] for key in PER_DOMAIN)]
            for group, own in groups.items()
        ],
    )


def _declined(name: str, summary: dict[str, Any]) -> Iterator[Block]:
    declined, offered = sum(summary["declined"].values()), summary["offered_visits"]
    yield Paragraph(
        f"The model **declined {declined} of {counted(offered, 'visit')}** "
        f"({percent(declined / offered)})." + " All figures are for the rest." * bool(declined)
    )
    if declined:
        columns = [text("Reason"), count("Visits")]
        yield Table(
            f"{name}-declined", "Declined visits", "", columns, list(summary["declined"].items())
        )
