"""The order of the page."""

from collections.abc import Iterator, Mapping

from evimood.evaluation.sequential.results import UNDEFINED_LABEL, Analyses, OrderResults
from evimood.reporting.blocks import Block, Details, Heading, Paragraph, further_experiments
from evimood.reporting.sequential import analyses, orders, tables
from evimood.reporting.sequential.forgetting import least_forgetting
from evimood.reporting.sequential.names import glossary, spelled_out
from evimood.reporting.wording import SITE_CLASSIFIERS, listed

_INTRODUCTION = Paragraph(
    "Can a model learn one corpus, or **domain**, after another, without keeping the earlier data "
    f"and without forgetting it? **{SITE_CLASSIFIERS}** is the default method. It is compared with "
    f"{spelled_out('udil-dd')}, from the paper that this study follows, and with other methods "
    "that are explained below."
)
_TERMS = Paragraph(
    f"{tables.BALANCED_ACCURACY} Forgetting is the balanced accuracy on a domain just after it was "
    "learned, less that at the end. CI is confidence interval.",
    "quiet",
)


def blocks(studies: Mapping[str, OrderResults], further: Analyses) -> Iterator[Block]:
    methods = {m for order in (*studies.values(), *further.pairs) for m in order.methods}
    methods |= {method for study in further.unseen for method in study.methods}
    if methods:
        yield from (_INTRODUCTION, _TERMS)
    elif not further.not_run:
        yield Paragraph(
            "The sequential study was not run. List the corpora to learn, first to last, in "
            "params.yaml: `sequential.orders: {main: [A, B]}`."
        )
    for name, reason in further.not_run.items():
        yield Paragraph(f"**{name}** was not run, because {reason}.", "warning")
    for name, order in studies.items():
        yield from _order(name, order)
    if methods:
        yield from _analyses(further)
        yield Heading("The methods", "methods")
        yield glossary(methods)
        yield Paragraph(
            "Each built-in method that learns tries the same number of settings, on training "
            "subjects only. A method of your own is run as it is set. No result on this page is "
            "divided by gender, so **fairness was not checked**.",
            "quiet",
        )
    if studies:
        yield from further_experiments(_not_asked_for(next(iter(studies.values()))))


def _order(name: str, order: OrderResults) -> Iterator[Block]:
    files = f"order-{name}"
    yield Heading(f"Order “{name}”: {', then '.join(order.names)}", f"sequential-{name}")
    yield Paragraph(orders.finding(order))
    yield Paragraph(least_forgetting(order))
    yield from map(Paragraph, orders.user_findings(order))
    if concerns := " ".join(orders.concerns(order)):
        yield Paragraph(concerns, "warning")
    if undefined := [domain.name for domain in order.domains if domain.label == UNDEFINED_LABEL]:
        yield Paragraph(
            f"What label 1 means is not stated for {listed(undefined)}, so these results are "
            "about that label alone. State it in `corpora.NAME.label_means`.",
            "quiet",
        )
    yield orders.summary_figure(name, order)
    yield Details("The domains and their labels", [tables.domains(files, order)])
    yield Details("Every method in numbers", list(tables.final(files, order)))
    yield Details("The tests behind the verdicts", list(tables.tests(files, order)))
    yield Details("Stage by stage", list(tables.stages(files, order)))
    if ablations := list(tables.ablations(files, order)):
        yield Details("UDIL-DD with one part changed (ablations)", ablations)
    yield Details("Privacy: who was trained on?", [analyses.membership(files, order)])


def _analyses(further: Analyses) -> Iterator[Block]:
    sections = [
        Details("Against domain adaptation", list(analyses.pairs(further.pairs)), "pairs"),
        Details("Unseen domains", list(analyses.unseen(further.unseen)), "unseen"),
        Details("Privacy of small sites", list(analyses.cohorts(further.cohorts)), "cohorts"),
    ]
    if filled := [section for section in sections if section.blocks]:
        yield Heading("Other analyses", "analyses")
        yield from filled


def _not_asked_for(order: OrderResults) -> dict[str, str]:
    """Every order has the same settings."""
    settings = order.settings
    has_thresholds = set(settings.ablations) - {"trade-off"}
    experiments = [
        (len(settings.seeds) > 1, "The spread over several seeds", "seeds: [0, 1, 2]"),
        (settings.comparisons, "More methods that limit forgetting", "comparisons: all"),
        (
            has_thresholds and "trade-off" in settings.ablations,
            "UDIL-DD's thresholds and alignment weight (the paper's Table 2 and Figure 4)",
            "ablations: all",
        ),
        (
            settings.pairs,
            "Methods that adapt from one domain to another (the paper's Figure 2)",
            "pairs: [[SOURCE, TARGET]]",
        ),
        (
            settings.leave_one_out or settings.unseen,
            "Uncertainty on an unseen domain (the paper's Tables 3 and 4)",
            "leave_one_out: true",
        ),
        (settings.cohorts, "The privacy of small sites", "cohorts: [20, 40, 80]"),
    ]
    return {what: f"sequential.{line}" for is_set, what, line in experiments if not is_set}
