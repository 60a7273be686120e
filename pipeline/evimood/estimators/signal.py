"""What a saved model knows of its own test of signal."""

from typing import Self

import numpy as np

from evimood.estimators.records import Record
from evimood.statistics.significance import ALPHA, FEWEST_FOR_VERDICT, signal_p_values


class SignalTest(Record):
    """Of whether its answers followed the outcome in subjects whom it had not learned from."""

    p: float
    subjects: int

    @classmethod
    def of(cls, subjects: np.ndarray, outcomes: np.ndarray, answers: np.ndarray) -> Self:
        """From one model's answers, with a row for each visit."""
        _, people, visits = np.unique(subjects, return_inverse=True, return_counts=True)
        outcome, answer = (np.bincount(people, values) / visits for values in (outcomes, answers))
        return cls(p=signal_p_values(outcome, answer[:, None]).item(), subjects=len(visits))

    @property
    def is_possible(self) -> bool:
        return self.subjects >= FEWEST_FOR_VERDICT

    @property
    def is_passed(self) -> bool:
        return self.is_possible and self.p <= ALPHA
