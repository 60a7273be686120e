"""A turn of speech, and the speaker labels that people type before one."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

CLOCK = r"(?:\d+:){1,2}\d+(?:[.,]\d+)?"
# `Ann:`, `[00:12] Ann:`, `Ann (00:12):`, or a line `Ann  0:12` as Otter and Teams write it.
LABEL = re.compile(
    rf"(?:[\[(]?{CLOCK}[\])]?\s*)?(?:-\s*)?\[?([^\W\d][^:：\[\]!?。，\n]{{0,59}}?)\]?"
    rf"(?:\s*(?:[\[(]{CLOCK}[\])])?\s*(?::(?!//|\d\d)|：)\s*|(?: {{2,}}|\t){CLOCK}$)"
)
_MOST_WORDS_IN_A_NAME = 5


@dataclass(frozen=True)
class Turn:
    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None


def turns_of_lines(text: str) -> list[Turn]:
    return [Turn(line.strip()) for line in text.splitlines() if line.strip()]


def with_labels_as_speakers(
    turns: list[Turn], known: Collection[str], known_only: bool = False
) -> list[Turn]:
    """Labels are speakers if one is among the `known` names, or else if they are a habit."""
    found = [LABEL.match(turn.text) for turn in turns]
    labels = [m if m and len(m[1].split()) <= _MOST_WORDS_IN_A_NAME else None for m in found]
    counts = Counter(label[1].casefold() for label in labels if label)
    is_known = any(name.casefold() in counts for name in known)
    alternates = len(counts) >= 2 and max(counts.values()) >= 2
    is_habit = counts.total() >= 2 and (labels[0] is not None or alternates)
    if any(turn.speaker for turn in turns) or not (is_known or (is_habit and not known_only)):
        return turns
    labelled, speaker = [], None
    for turn, label in zip(turns, labels, strict=True):
        speaker = label[1].strip() if label else speaker  # a line with no label carries on
        text = turn.text[label.end() :] if label else turn.text
        labelled.append(replace(turn, text=text, speaker=speaker))
    return labelled
