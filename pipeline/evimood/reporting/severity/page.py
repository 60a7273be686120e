"""The order of the page."""

from collections.abc import Iterator, Mapping, Sequence

from evimood.reporting.blocks import Block, Heading, Paragraph, not_run
from evimood.reporting.severity import accuracy, network, uncertainty
from evimood.reporting.severity.results import SeverityResults
from evimood.reporting.wording import counted, listed

METHODS = Paragraph(
    "**evimood** blends several EviDep networks with ridge regression and the median, and takes "
    "its interval from errors on subjects whom each part did not train on. **evidep** is one "
    "network with its own evidential interval, as in the paper. The baselines are **ridge**, on "
    "summaries of the same features; **median**, which gives everyone the training median, or "
    "for a diagnosis the prevalence; and **gender**, which gives each gender its own."
)


def blocks(studies: Sequence[SeverityResults], skipped: Mapping[str, str]) -> Iterator[Block]:
    yield METHODS if studies else not_run("The severity study", "severity.corpora: [NAME]")
    for name, reason in skipped.items():
        yield from (Heading(name, f"severity-{name}"), Paragraph(f"Not run, because {reason}."))
    for own in studies:
        yield Heading(own.name, f"severity-{own.name}")
        yield Paragraph(own.finding)
        yield from (Paragraph(concern, "warning") for concern in own.concerns)
        left_out = [f"{counted(n, 'visit')} with {why}" for why, n in own["left_out"].items()]
        yield Paragraph(
            f"{own.scale.title} from {listed(own['modalities'])}"
            f"{', with a fine-tuned encoder' * own['fine_tuned']}, {own.protocol}, with "
            f"{counted(len(own['settings']['seeds']), 'seed')}. Left out: {listed(left_out)}.",
            "quiet",
        )
        yield from accuracy.all_blocks(own)
        yield from uncertainty.against_error(own)
        yield from (uncertainty.disentanglement(own), uncertainty.missing_input(own))
        yield from network.ablations(own)
        yield from network.training(own)
