"""The four pages under reports/, and the files for a paper beside them."""

from evimood.reporting import overview
from evimood.reporting.blocks import Block
from evimood.reporting.exports import export
from evimood.reporting.methods_text import bibliography, methods_text
from evimood.reporting.pages import render
from evimood.reporting.sequential import page as sequential
from evimood.reporting.severity import page as severity
from evimood.reporting.stored import Stored
from evimood.runtime.files import replacing_folder, write_json, write_text
from evimood.runtime.layout import Study

LINKS = {
    "Findings": "index.html",
    "Data": "data.html",
    "Severity": "severity.html",
    "Sequential learning": "sequential.html",
}


def write_reports(study: Study) -> None:
    stored = Stored(study)
    pages: list[list[Block]] = [
        list(overview.blocks(stored)),
        [block for corpus in stored.corpora for block in corpus.blocks()],
        list(severity.blocks(stored.severity, stored.severity_not_run)),
        list(sequential.blocks(stored.orders, stored.analyses)),
    ]
    with replacing_folder(study.reports / "paper") as paper:
        export((block for blocks in pages for block in blocks), paper)
        methods = methods_text(stored)
        write_text(paper / "methods.tex", methods.as_latex())
        write_text(paper / "references.bib", bibliography(methods))
        write_json(paper / "provenance.json", overview.provenance(stored))
    for (title, name), blocks in zip(LINKS.items(), pages, strict=True):
        write_text(study.reports / name, render(title, blocks, LINKS, "paper", stored.synthetic))
