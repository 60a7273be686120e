"""The `report` stage: draws the stored results."""

from evimood.reporting.site import write_reports
from evimood.runtime.layout import Study


def run(study: Study) -> None:
    with study.publishing():
        write_reports(study)
    print(f"The report is {study.reports / 'index.html'}")
