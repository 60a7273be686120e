"""How one file labels its speakers: which shape of label it uses, and with which names."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import pairwise

from evimood.media.transcripts.names import (
    can_be_name,
    is_full_name,
    is_near_miss,
    is_remark,
    is_role,
    name_key,
    person_key,
)
from evimood.media.transcripts.questions import is_prompt
from evimood.media.transcripts.shapes import AMBIGUOUS_SHAPES, SHAPES, Label, Line

MAX_SPEAKERS = 40  # that are sought within lines and compared for misspellings


class Layout:
    def __init__(self, cues: list[list[Line]], known: Collection[str]) -> None:
        """`cues` are those for which the file's format states no speaker."""
        lines = [line for cue in cues for line in cue]
        self._known = set(map(person_key, known))
        self._labels = self._candidates(lines)
        self._counts = {
            shape: Counter(person_key(label.name) for label in labels)
            for shape, labels in self._labels.items()
        }
        in_use = [shape for shape in self._labels if self._is_in_use(shape, cues)]
        self.shape = max(in_use, key=self._support, default=None)
        names = self._counts[self.shape] if self.shape else Counter[str]()
        leading = [(line, label) for line in lines if (label := self.leading_label(line))]
        recurring = [name for name, count in names.most_common() if count > 1]
        opening = [person_key(label.name) for _, label in leading[:1]]
        # The most certain come first.
        self.speakers = dict.fromkeys([*sorted(self._known), *opening, *recurring])
        self.has_stamps = 2 * sum(line.has_stamp for line, _ in leading) > len(leading)
        self.labels_each_line = _labels_each_line([label for _, label in leading], len(lines))
        self.is_one_paragraph = len(leading) <= 1
        self.is_inline = self.shape == "colon" and 2 * len(leading) <= names.total()

    def leading_label(self, line: Line) -> Label | None:
        label = line.labels.get(self.shape or "")
        is_counted = label and person_key(label.name) in self._counts[str(self.shape)]
        return label if is_counted else None

    def stray_label(self, line: Line) -> Label | None:
        """A label of any shape, if its name is too likely a speaker's to be taken for speech."""
        for shape, label in line.labels.items():
            key = person_key(label.name)
            count = 0 if shape in AMBIGUOUS_SHAPES else self._counts.get(shape, Counter())[key]
            is_likely = count > 1 or (count and (is_full_name(label.name) or shape == "heading"))
            is_word_alone = shape == "alone" and not self.shape  # a row of one word, such as `I`
            if (key in self.speakers or is_role(label.name) or is_likely) and not is_word_alone:
                return label
        return None

    def _candidates(self, lines: list[Line]) -> dict[str, list[Label]]:
        """By shape, the labels whose names can be names, in the order of the file."""
        phrases = defaultdict(list)
        for line in lines:
            for shape, label in line.labels.items():
                phrases[shape].append(label)
            phrases["colon"] += line.inner_labels()
        candidates = {}
        for shape, labels in phrases.items():
            counts = Counter(name_key(label.name) for label in labels)
            candidates[shape] = [
                label
                for label in labels
                if self._is_name(label.name, shape, counts[name_key(label.name)] > 1)
            ]
        candidates["colon"] = self._without_clauses(candidates.get("colon", []))
        return {shape: candidates[shape] for shape in SHAPES if candidates.get(shape)}

    def _without_clauses(self, labels: list[Label]) -> list[Label]:
        """Where every turn starts with a capital, `Short answer: no` is speech, not a label."""
        counts = Counter(person_key(label.name) for label in labels)
        certain = {
            name for name, n in counts.items() if n > 1 or name in self._known or is_role(name)
        }
        starts = [label.words[:1] for label in labels if person_key(label.name) in certain]
        if not starts or len(certain) > MAX_SPEAKERS or not all(map(str.isupper, starts)):
            return labels
        return [
            label
            for label in labels
            if not label.words[:1].islower()
            or is_full_name(label.name)
            or is_near_miss(label.name, certain)
        ]

    def _is_name(self, phrase: str, shape: str, recurs: bool) -> bool:
        if person_key(phrase) in self._known or is_role(phrase):
            return True
        if shape == "bracket" and is_remark(phrase):
            return False
        if shape == "alone" and phrase == phrase.lower() and len(phrase.split()) > 2:
            return False  # speech with no capitals or punctuation
        return can_be_name(phrase, recurs and shape not in AMBIGUOUS_SHAPES)

    def _is_in_use(self, shape: str, cues: list[list[Line]]) -> bool:
        """Whether its names are speakers, and not a diary's headings or a post's colons."""
        labels, counts = self._labels[shape], self._counts[shape]
        if not self._known.isdisjoint(counts):
            return True
        names = {person_key(label.name): label.name for label in labels}.values()
        changes = [(a, b) for a, b in pairwise(labels) if person_key(a.name) != person_key(b.name)]
        recurring = sum(count > 1 for count in counts.values())
        has_role = len(counts) > 1 and any(map(is_role, names))
        if shape == "alone":  # a name and a line of speech take turns
            turns = sum(count for count in counts.values() if count > 1)
            is_every_other = 2 * turns <= sum(map(len, cues)) <= 10 * turns
            has_capitals = any(name != name.lower() for name in names)
            return has_role or (recurring > 1 and is_every_other and has_capitals)
        openings = [lines[0].labels.get(shape) for lines in cues if lines]
        opened = sum(bool(label and person_key(label.name) in counts) for label in openings)
        opens_most_cues = len(labels) > 1 and 2 * opened > len(openings)
        is_exchange = any(is_prompt(a.words.partition(b.name)[0]) for a, b in changes)
        if shape in AMBIGUOUS_SHAPES:
            return has_role or recurring > 1 or (opens_most_cues and is_exchange)
        has_returning_speaker = recurring > 1 or len(changes) >= len(counts) > 1
        looks_spoken = is_exchange or len(openings) > 1 or all(map(is_full_name, names))
        is_one_voice = len(counts) == 1 and (opens_most_cues or len(labels) > 2)
        is_tool_heading = shape == "heading" and (opens_most_cues or recurring > 0)
        return (
            has_role
            or has_returning_speaker
            or is_one_voice
            or is_tool_heading
            or (opens_most_cues and looks_spoken)
        )

    def _support(self, shape: str) -> tuple[int, int]:
        """A sort key: shapes that hold a known name come first, then those most used."""
        counts = self._counts[shape]
        repeated = (n for name, n in counts.items() if n > 1 or name in self._known)
        has_known = not self._known.isdisjoint(counts)
        return has_known * sum(repeated), counts.total()


def _labels_each_line(labels: list[Label], line_count: int) -> bool:
    """Whether every line is labelled, as tools do even when the speaker stays the same.

    A line with no label then has an unknown speaker.
    """
    names = [label.name for label in labels if label.words]
    repeats = any(first == second for first, second in pairwise(names))
    is_by_tool = repeats or all(name.startswith("SPEAKER_") for name in names)
    return is_by_tool and 3 * len(names) > 2 * line_count
