"""The questionnaires that a score can come from."""

import re
from dataclasses import dataclass

from evimood.errors import suggest


@dataclass(frozen=True)
class Scale:
    title: str
    low: float
    high: float
    cutoff: float | None  # a score at or above it counts as depressed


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
