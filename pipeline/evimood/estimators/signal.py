"""What a saved model knows of its own test of signal."""

from evimood.estimators.records import Record
from evimood.statistics.significance import ALPHA, FEWEST_FOR_VERDICT


class SignalTest(Record):
    """Of whether its answers followed the outcome in subjects whom it had not learned from."""

    p: float
    subjects: int

    @property
    def is_possible(self) -> bool:
        return self.subjects >= FEWEST_FOR_VERDICT

    @property
    def is_passed(self) -> bool:
        return self.is_possible and self.p <= ALPHA
