"""The order of the page."""

from collections.abc import Iterator, Mapping, Sequence

from evimood.reporting.blocks import Block, Heading, Paragraph, not_run
from evimood.reporting.severity import accuracy, network, uncertainty
from evimood.reporting.severity.report import SeverityReport
from evimood.reporting.wording import counted, listed

METHODS = Paragraph(
    "**evimood** blends several EviDep networks with ridge regression and the median, and takes "
    "its interval from errors on subjects whom each part did not train on. **evidep** is one "
    "network with its own evidential interval, as in the paper. The baselines are **ridge**, on "
    "summaries of the same features; **median**, which gives everyone the training median, or "
    "for a diagnosis the prevalence; and **gender**, which gives each gender its own."
)


def blocks(studies: Sequence[SeverityReport], skipped: Mapping[str, str]) -> Iterator[Block]:
    yield METHODS if studies else not_run("The severity study", "severity.corpora: [NAME]")
    for name, reason in skipped.items():
        yield from (Heading(name, f"severity-{name}"), Paragraph(f"Not run, because {reason}."))
    for report in studies:
        yield Heading(report.name, f"severity-{report.name}")
        yield Paragraph(report.finding)
        yield from (Paragraph(concern, "warning") for concern in report.concerns)
        yield from map(Paragraph, report.user_findings)
        left_out = [
            f"{counted(n, 'visit')} with {why}" for why, n in report.results.left_out.items()
        ]
        yield Paragraph(
            f"{report.scale.title} from {listed(report.results.modalities)}"
            f"{', with a fine-tuned encoder' * report.results.fine_tuned}, {report.protocol}, with "
            f"{counted(len(report.results.settings.seeds), 'seed')}. Left out: {listed(left_out)}.",
            "quiet",
        )
        yield from accuracy.all_blocks(report)
        yield from uncertainty.against_error(report)
        yield from (uncertainty.disentanglement(report), uncertainty.missing_input(report))
        yield from network.ablations(report)
        yield from network.training(report)
