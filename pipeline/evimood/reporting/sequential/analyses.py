"""Adaptation between pairs, unseen domains, and privacy."""

from collections.abc import Iterator, Sequence

from evimood.evaluation.sequential.results import (
    CohortResults,
    Membership,
    OrderResults,
    UnseenResults,
)
from evimood.reporting import figures
from evimood.reporting.blocks import Block, Column, Figure, Table, count, share, text
from evimood.reporting.sequential.names import shown_name
from evimood.reporting.sequential.tables import AUPR, AUROC, per_domain
from evimood.reporting.wording import BRACKETS, listed

_TESTS = (
    "Loss test",
    "Leverage test",
    "Loss test on the difference",
    "Leverage test on the difference",
)
_TEST_COLUMNS = [
    c for title in _TESTS for c in (Column(f"{title}: AUROC"), share(f"{title}: TPR", 1))
]
_TEST_CAPTION = (
    "Someone holds the model, and one person's features and label, and asks whether that person "
    "was trained on. The loss test looks at how well the model fits that person, and the leverage "
    "test at how near they lie to what it stores. The difference between two successive models "
    f"isolates one site. {AUROC} TPR, the true positive rate, is the share of members found at 1% "
    "false alarms. The aims are at most 0.6 and 5%. Other attacks were not tried."
)


def _test_cells(audit: Membership) -> list[float | None]:
    return [
        cell
        for test in audit.tests
        for cell in ((test.auroc, test.true_positive_rate) if test else (None, None))
    ]


def membership(name: str, order: OrderResults) -> Table:
    return Table(
        f"{name}-membership",
        "Telling training subjects from held-out ones",
        _TEST_CAPTION,
        [text("Method"), *_TEST_COLUMNS],
        [[shown_name(method), *_test_cells(audit)] for method, audit in order.membership.items()],
    )


def cohorts(studies: Sequence[CohortResults]) -> Iterator[Block]:
    for number, study in enumerate(studies, 1):
        yield Table(
            f"cohorts-{number}",
            f"Cohorts drawn from {listed(study.domains)}",
            "Each cohort is learned after the other domains. Balanced accuracy is on its domain's "
            f"held-out subjects, and shows what protection costs. {_TEST_CAPTION}",
            [text("Method"), count("Subjects"), Column("Balanced accuracy"), *_TEST_COLUMNS],
            [
                [shown_name(r.method), r.size, r.balanced_accuracy, *_test_cells(r)]
                for r in study.rows
            ],
        )


def pairs(studies: Sequence[OrderResults]) -> Iterator[Block]:
    for number, order in enumerate(studies, 1):
        source, target = order.names
        methods = {
            shown_name(m) + "*" * results.needs_old_data: results
            for m, results in order.methods.items()
        }
        yield Figure(
            f"pair-{number}",
            f"From {source} to {target} (the paper's Figure 2)",
            "After both are learned. A star marks the methods that read the source's data again. "
            "Bars are 95% intervals, and the dashed line is chance.",
            [
                figures.forest(
                    f"{role}: {domain}",
                    {
                        m: results.domains[domain].balanced_accuracy
                        for m, results in methods.items()
                    },
                    "Balanced accuracy",
                    0.5,
                )
                for role, domain in (("Source", source), ("Target", target))
            ],
        )
        yield per_domain(f"pair-{number}-measures", f"From {source} to {target}", order.methods)


def unseen(studies: Sequence[UnseenResults]) -> Iterator[Block]:
    for number, study in enumerate(studies, 1):
        yield Table(
            f"unseen-{number}",
            f"{study.unseen}, after learning {listed(study.learned)} (the paper's Tables 3 and 4)",
            "Whether uncertainty is higher on the unseen domain than on the learned ones' held-out "
            "visits. The matched figure weighs visits so that both sides have the same lengths. "
            f"SD is standard deviation. {AUROC} {AUPR} {BRACKETS}",
            [
                text("Method"),
                Column("Seen: mean"),
                Column("Seen: SD"),
                Column("Unseen: mean"),
                Column("Unseen: SD"),
                *(Column("AUROC"), Column("AUPR"), Column("AUROC, matched for length")),
            ],
            [
                [
                    shown_name(method),
                    *m.seen,
                    *m.unseen,
                    m.auroc,
                    m.aupr,
                    m.matched_auroc,
                ]
                for method, m in study.methods.items()
            ],
        )
