"""The figures that both studies report for a yes-or-no outcome."""

from evimood.estimators.records import Record
from evimood.statistics.bootstrap import Estimate


class Detection(Record):
    """Each has its 95% subject-bootstrap interval, and is None where it is undefined."""

    accuracy: Estimate | None = None
    ppv: Estimate | None = None
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    f1: Estimate | None = None
    macro_f1: Estimate | None = None
    balanced_accuracy: Estimate | None = None
    auroc: Estimate | None = None
    aupr: Estimate | None = None
    brier: Estimate | None = None
    calibration_error: Estimate | None = None

    def figure(self, metric: str) -> Estimate:
        """One that the experiment is known to define."""
        figure = getattr(self, metric)
        assert isinstance(figure, Estimate), metric
        return figure


class NotRun(Record):
    not_run: str  # the reason
