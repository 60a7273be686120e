"""index.html: the findings in plain sentences, what needs attention, and the matter for a paper."""

import json
import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from evimood.reporting.blocks import Block, Bullets, Heading, Paragraph, Table, count, text
from evimood.reporting.checklist import checklist
from evimood.reporting.methods_text import bibliography, methods_text
from evimood.reporting.sequential import orders
from evimood.reporting.stored import Stored
from evimood.reporting.wording import counted, listed

_LIBRARIES = (
    "evimood",
    "torch",
    "transformers",
    "opensmile",
    "librosa",
    "silero-vad",
    "av",
    "numpy",
)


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
        [[name, *own.values()] for name, own in record["data"].items()],
    )
    versions = [f"{name} {own}" for name, own in record["versions"].items()]
    yield Paragraph(
        f"{listed(versions)}. The settings and seeds, also in `reports/paper/provenance.json`:"
    )
    yield Paragraph(json.dumps(record["settings"], indent=1, ensure_ascii=False), "verbatim")


def provenance(stored: Stored) -> dict[str, Any]:
    """Without paths, which can name people."""
    return {
        "versions": {"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}},
        "data": {
            own.name: {
                "format": own.features.about["format"],
                "recordings": len(own.manifest),
                "fingerprint": own.fingerprint,
            }
            for own in stored.corpora
        },
        "settings": stored.params.model_dump(mode="json", include={"severity", "sequential"}),
        "recipes": {own.name: own.features.recipes for own in stored.corpora},
    }


def _findings(stored: Stored) -> Iterator[tuple[str, str]]:
    for own in stored.severity:
        yield (
            f"**Severity, {own.name}**, {own.protocol}. {own.finding}",
            f"severity.html#severity-{own.name}",
        )
    if not stored.params.severity.studies:
        yield "The severity study was not run. List a corpus under `severity.corpora`.", ""
    for name, order in stored.orders.items():
        yield (
            f"**Sequence “{name}”.** {orders.finding(order)}",
            f"sequential.html#sequential-{name}",
        )
    if not stored.params.sequential.orders:
        yield "The sequential study was not run. List corpora under `sequential.orders`.", ""
    subjects = sum(own.manifest.subject.nunique() for own in stored.corpora)
    recordings = sum(len(own.manifest) for own in stored.corpora)
    sizes = f"{counted(recordings, 'recording')} of {counted(subjects, 'subject')}"
    yield f"**Data.** {sizes}, in {listed(own.name for own in stored.corpora)}.", "data.html"


def _concerns(stored: Stored) -> Iterator[tuple[str, str]]:
    for name, reason in stored.severity_not_run.items():
        yield f"**Severity, {name}.** Not run, because {reason}.", ""
    for own in stored.severity:
        if own.concerns:
            yield (
                f"**Severity, {own.name}.** {' '.join(own.concerns)}",
                f"severity.html#severity-{own.name}",
            )
    for name, reason in stored.analyses["not_run"].items():
        yield f"**Sequence “{name}”.** Not run, because {reason}.", ""
    for name, order in stored.orders.items():
        if found := " ".join(orders.concerns(order)):
            yield f"**Sequence “{name}”.** {found}", f"sequential.html#sequential-{name}"
    for corpus in stored.corpora:
        if found := " ".join(corpus.concerns):
            yield f"**Data, {corpus.name}.** {found}", f"data.html#data-{corpus.name}"
