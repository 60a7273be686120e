"""The order of the page."""

from collections.abc import Iterator, Mapping

from evimood.reporting.blocks import Block, Heading, Paragraph, not_run
from evimood.reporting.sequential import analyses, orders

_METHODS = Paragraph(
    "Each method learns to detect depression from one corpus, or domain, at each stage. With "
    "**evimood**, each site adds a linear classifier with protective noise, which is never changed "
    "again. **udil-dd** and **fine-tune** keep only a network, and udil-dd adds an alignment meant "
    "to limit forgetting; its formulas are reconstructed from the paper's prose. **pooled** trains "
    "on all the data so far, which the others may not. **majority** answers the commoner label. "
    "Every method tries the same number of settings on validation subjects."
)


def blocks(studies: Mapping[str, orders.Summary], further: orders.Summary) -> Iterator[Block]:
    yield (
        _METHODS
        if studies
        else not_run("The sequential study", "sequential.orders: {main: [A, B]}")
    )
    for name, reason in further["not_run"].items():
        yield Paragraph(f"**{name}** was not run, because {reason}.", "warning")
    for name, own in studies.items():
        yield Heading(f"Order “{name}”", f"sequential-{name}")
        yield Paragraph(orders.finding(own))
        yield from (Paragraph(concern, "warning") for concern in orders.concerns(own))
        yield from orders.results(f"order-{name}", own)
        yield from orders.ablations(f"order-{name}", own)
        yield from analyses.membership(f"order-{name}", own)
    yield from analyses.pairs(further["pairs"])
    yield from analyses.unseen(further["unseen"])
    yield from analyses.cohorts(further["cohorts"])
