"""The questionnaires that a score can come from."""

import re
from dataclasses import dataclass
from itertools import pairwise

from evimood.errors import suggest


@dataclass(frozen=True)
class Scale:
    title: str
    low: float
    high: float
    cutoff: float | None  # a score at or above it counts as depressed

    @property
    def is_diagnosis(self) -> bool:
        return self == DIAGNOSIS

    @property
    def bands(self) -> dict[str, float]:
        """Each band of severity, with its lowest score. A plain range has four equal bands."""
        if self.title in _BANDS:
            return _BANDS[self.title]
        edges = [self.low + n * (self.high - self.low) / 4 for n in range(5)]
        return {f"{low:g} to {high:g}": low for low, high in pairwise(edges)}

    def band(self, score: float) -> str:
        return [name for name, low in self.bands.items() if score >= low or low == self.low][-1]


DIAGNOSIS = Scale("Diagnosis", 0, 1, 0.5)  # for a corpus with labels and no scores
_PHQ = {"minimal": 0.0, "mild": 5, "moderate": 10, "moderately severe": 15, "severe": 20}
_BANDS: dict[str, dict[str, float]] = {
    "PHQ-8": _PHQ,
    "PHQ-9": _PHQ,
    "BDI-II": {"minimal": 0, "mild": 14, "moderate": 20, "severe": 29},
    "SDS index": {"normal": 25, "mild": 53, "moderate": 63, "severe": 73},
    "HAMD-17": {"none": 0, "mild": 8, "moderate": 17, "severe": 24},
    "Diagnosis": {"not depressed": 0, "depressed": 0.5},
}
SCALES = {
    "phq8": Scale("PHQ-8", 0, 24, 10),
    "phq9": Scale("PHQ-9", 0, 27, 10),
    "bdi2": Scale("BDI-II", 0, 63, 14),
    "sds": Scale("SDS index", 25, 100, 53),
    "hamd17": Scale("HAMD-17", 0, 52, 8),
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
