"""The order of the page."""

from collections.abc import Iterator, Mapping

from evimood.evaluation.sequential.results import Analyses, OrderResults
from evimood.reporting.blocks import Block, Heading, Paragraph, not_run
from evimood.reporting.sequential import analyses, orders

_METHODS = Paragraph(
    "Each method learns to detect depression from one corpus, or domain, at each stage. With "
    "**evimood**, each site adds a linear classifier with protective noise, which is never changed "
    "again. **udil-dd** and **fine-tune** keep only a network, and udil-dd adds an alignment meant "
    "to limit forgetting; its formulas are reconstructed from the paper's prose. **pooled** trains "
    "on all the data so far, which the others may not. **majority** answers the commoner label. "
    "Each of these tries the same number of settings on validation subjects. A method of "
    "your own is run as it is set."
)


def blocks(studies: Mapping[str, OrderResults], further: Analyses) -> Iterator[Block]:
    yield (
        _METHODS
        if studies
        else not_run("The sequential study", "sequential.orders: {main: [A, B]}")
    )
    for name, reason in further.not_run.items():
        yield Paragraph(f"**{name}** was not run, because {reason}.", "warning")
    for name, order in studies.items():
        yield Heading(f"Order “{name}”", f"sequential-{name}")
        yield Paragraph(orders.finding(order))
        yield from (Paragraph(concern, "warning") for concern in orders.concerns(order))
        yield from map(Paragraph, orders.user_findings(order))
        yield from orders.results(f"order-{name}", order)
        yield from orders.ablations(f"order-{name}", order)
        yield from analyses.membership(f"order-{name}", order)
    yield from analyses.pairs(further.pairs)
    yield from analyses.unseen(further.unseen)
    yield from analyses.cohorts(further.cohorts)
