"""The questionnaires that a score can come from."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from evimood.errors import suggest


@dataclass(frozen=True)
class Scale:
    title: str
    low: float
    high: float
    cutoff: float | None  # a score at or above it counts as depressed

    @property
    def is_label(self) -> bool:
        return self == LABEL_SCALE

    @property
    def error_power(self) -> int:
        """A score is judged by its absolute error, and a label's probability by its squared one."""
        return 2 if self.is_label else 1

    @property
    def bands(self) -> dict[str, float]:
        """Each band of severity, with its lowest score. A plain range has four equal bands."""
        if self.title in _BANDS:
            return _BANDS[self.title]
        edges = [self.low + n * (self.high - self.low) / 4 for n in range(5)]
        return {f"{low:g} to {high:g}": low for low, high in pairwise(edges)}

    def band(self, score: float) -> str:
        return [name for name, low in self.bands.items() if score >= low or low == self.low][-1]

    @property
    def questionnaire(self) -> Questionnaire | None:
        """None for a plain range."""
        return _QUESTIONNAIRES.get(self.title)


@dataclass(frozen=True)
class Questionnaire:
    """How a scale's items make its score."""

    spans: tuple[int, ...]  # each item's highest answer less its lowest
    lowest: int = 0  # of every item, as published
    reversed_items: tuple[int, ...] = ()  # counted from 1
    answers: dict[str, int] = field(default_factory=dict)  # points above the lowest, by wording


LABEL_SCALE = Scale("Label", 0, 1, 0.5)  # for a corpus with labels and no scores
_PHQ = {"minimal": 0.0, "mild": 5, "moderate": 10, "moderately severe": 15, "severe": 20}
_BANDS: dict[str, dict[str, float]] = {
    "PHQ-8": _PHQ,
    "PHQ-9": _PHQ,
    "BDI-II": {"minimal": 0, "mild": 14, "moderate": 20, "severe": 29},
    "SDS index": {"normal": 25, "mild": 53, "moderate": 63, "severe": 73},
    "HAMD-17": {"none": 0, "mild": 8, "moderate": 17, "severe": 24},
    "Label": {"label 0": 0, "label 1": 0.5},
}
SCALES = {
    "phq8": Scale("PHQ-8", 0, 24, 10),
    "phq9": Scale("PHQ-9", 0, 27, 10),
    "bdi2": Scale("BDI-II", 0, 63, 14),
    "sds": Scale("SDS index", 25, 100, 53),
    "hamd17": Scale("HAMD-17", 0, 52, 8),
}
_PHQ_ANSWERS = {
    "not at all": 0,
    "several days": 1,
    **dict.fromkeys(("more than half the days", "more than half of the days"), 2),
    "over half the days": 2,
    **dict.fromkeys(("nearly every day", "nearly everyday"), 3),
}
# BDI-II's items on sleep and appetite have an answer in each direction.
_BDI_ANSWERS = {f"{points}{direction}": points for points in (1, 2, 3) for direction in "ab"}
_QUESTIONNAIRES = {
    "PHQ-8": Questionnaire((3,) * 8, answers=_PHQ_ANSWERS),
    "PHQ-9": Questionnaire((3,) * 9, answers=_PHQ_ANSWERS),
    "BDI-II": Questionnaire((3,) * 21, answers=_BDI_ANSWERS),
    "SDS index": Questionnaire((3,) * 20, 1, (2, 5, 6, 11, 12, 14, 16, 17, 18, 20)),
    "HAMD-17": Questionnaire((4, 4, 4, 2, 2, 2, 4, 4, 4, 4, 4, 2, 2, 2, 4, 2, 2)),
}
_RANGE = re.compile(r"(-?\d+(?:\.\d+)?)\s*-\s*(-?\d+(?:\.\d+)?)")


def parse_scale(name: str) -> Scale:
    """A named questionnaire, or a range such as `0-100`."""
    if name in SCALES:
        return SCALES[name]
    bounds = _RANGE.fullmatch(name)
    if bounds is None:
        raise ValueError(
            f"'{name}' is not a scale. {suggest(name, SCALES)} A range such as 0-100 also works."
        )
    low, high = map(float, bounds.groups())
    if low >= high:
        raise ValueError(f"the range '{name}' is empty. Put the lowest score first, as in 0-100.")
    return Scale(f"Score ({low:g} to {high:g})", low, high, None)
