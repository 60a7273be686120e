"""The `report` stage: draws the stored results."""

from evimood.reporting.site import LINKS, write_reports
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing


def run(study: Study) -> None:
    with publishing(study, study.reports, [*LINKS.values(), "paper"]) as draft:
        write_reports(study, draft)
    print(f"The report is {study.reports / 'index.html'}")
