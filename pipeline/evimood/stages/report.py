"""The `report` stage: draws the stored results."""

from evimood.reporting.index import render_index
from evimood.runtime.files import write_text
from evimood.runtime.layout import Study


def run(study: Study) -> None:
    page = study.reports / "index.html"
    write_text(page, render_index(study))
    print(f"The report is {page}")
