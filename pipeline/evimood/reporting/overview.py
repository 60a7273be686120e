"""index.html: the findings in plain sentences, what needs attention, and the matter for a paper."""

import json
from collections.abc import Iterator

from evimood.reporting.blocks import Block, Bullets, Heading, Paragraph, Table, count, text
from evimood.reporting.checklist import checklist
from evimood.reporting.methods_text import bibliography, methods_text
from evimood.reporting.provenance import provenance
from evimood.reporting.sequential import orders
from evimood.reporting.stored import Stored
from evimood.reporting.wording import counted, listed


def blocks(stored: Stored) -> Iterator[Block]:
    yield Heading("What was found", "findings")
    yield Bullets(list(_findings(stored)))
    yield Heading("What needs attention", "attention")
    concerns = list(_concerns(stored))
    yield Bullets(concerns) if concerns else Paragraph("The automatic checks found nothing.")

    methods, record = methods_text(stored), provenance(stored)
    yield Heading("Methods text", "methods")
    yield Paragraph(
        "Written from what ran, and free to paste. `reports/paper` has it as `methods.tex` and "
        "`references.bib`, with every figure as SVG and every table as CSV and LaTeX. Add your "
        "corpora's own citations.",
        "quiet",
    )
    yield from map(Paragraph, methods.paragraphs)
    yield Paragraph(bibliography(methods), "verbatim")
    yield Heading("TRIPOD+AI checklist", "tripod")
    yield checklist(stored)
    yield Heading("Provenance", "provenance")
    yield Table(
        "fingerprints",
        "Data",
        "A fingerprint covers the recordings' content, the feature recipes, the outcomes and the "
        "splits.",
        [text("Corpus"), text("Format"), count("Recordings"), text("Fingerprint")],
        [[name, c.format, c.recordings, c.fingerprint] for name, c in record.data.items()],
    )
    versions = [f"{name} {version}" for name, version in record.versions.items()]
    yield Paragraph(
        f"{listed(versions)}. The settings in force, also in `reports/paper/provenance.json`:"
    )
    yield Paragraph(json.dumps(record.settings, indent=1, ensure_ascii=False), "verbatim")


def _findings(stored: Stored) -> Iterator[tuple[str, str]]:
    for report in stored.severity:
        yield (
            f"**Severity, {report.name}**, {report.protocol}. {report.finding}",
            f"severity.html#severity-{report.name}",
        )
        for finding in report.user_findings:
            yield f"**Severity, {report.name}.** {finding}", f"severity.html#severity-{report.name}"
    if not stored.params.severity.studies:
        yield "The severity study was not run. List a corpus under `severity.corpora`.", ""
    for name, order in stored.orders.items():
        yield (
            f"**Sequence “{name}”.** {orders.finding(order)}",
            f"sequential.html#sequential-{name}",
        )
        for finding in orders.user_findings(order):
            yield f"**Sequence “{name}”.** {finding}", f"sequential.html#sequential-{name}"
    if not stored.params.sequential.orders:
        yield "The sequential study was not run. List corpora under `sequential.orders`.", ""
    subjects = sum(corpus.manifest.subject.nunique() for corpus in stored.corpora)
    recordings = sum(len(corpus.manifest) for corpus in stored.corpora)
    sizes = f"{counted(recordings, 'recording')} of {counted(subjects, 'subject')}"
    yield f"**Data.** {sizes}, in {listed(corpus.name for corpus in stored.corpora)}.", "data.html"


def _concerns(stored: Stored) -> Iterator[tuple[str, str]]:
    for name, reason in stored.severity_not_run.items():
        yield f"**Severity, {name}.** Not run, because {reason}.", ""
    for report in stored.severity:
        if report.concerns:
            yield (
                f"**Severity, {report.name}.** {' '.join(report.concerns)}",
                f"severity.html#severity-{report.name}",
            )
    for name, reason in stored.analyses.not_run.items():
        yield f"**Sequence “{name}”.** Not run, because {reason}.", ""
    for name, order in stored.orders.items():
        if concerns := " ".join(orders.concerns(order)):
            yield f"**Sequence “{name}”.** {concerns}", f"sequential.html#sequential-{name}"
    for corpus in stored.corpora:
        if concerns := " ".join(corpus.concerns):
            yield f"**Data, {corpus.name}.** {concerns}", f"data.html#data-{corpus.name}"
