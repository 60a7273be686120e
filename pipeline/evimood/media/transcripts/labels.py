"""Finding the speakers' labels that stand in a transcript's text.

A label is a name in one of a few shapes. Whichever shape a file uses most starts its turns. A
label in any other shape makes the speaker unknown, so that no slip of layout passes one person's
words to another.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from evimood.media.transcripts.names import (
    can_be_name,
    is_full_name,
    is_near_miss,
    is_remark,
    is_role,
    name_key,
    person_key,
    stated_speaker,
)
from evimood.media.transcripts.questions import is_prompt
from evimood.media.transcripts.times import CLOCK, STAMP
from evimood.media.turns import Turn

Known = Collection[str] | None  # names that are sure to be speakers; with None, no text is a label

_NAME = r"(?P<name>[^\s:：][^:：\t]{0,79}?)"
_IN_BRACKETS = r"[\[(【](?P<name>(?:[^\[\]()【】:：]|[\[(][^\[\]()]*[\])]){1,80})[\])】]"
_COLON = r"(?:(?<!\d):|:(?!\d\d)|：)(?!//)"
# Line numbers, bullets and a time may stand before any label.
_LEAD = re.compile(
    rf"(?:\d+[.)]?\s+(?=[^\d\s]\S{{0,30}}[:：]\s))?(?P<change>>+|[-–—](?!\d))?[\s#•]*"
    rf"(?:(?P<stamp>{STAMP})(?::?[\s|-]+|:?$|(?<=[\])])))?"
)
_SHAPES = {
    "colon": re.compile(rf"{_NAME}\s?(?:\s?{STAMP}\s?)?{_COLON}"),  # Ann: words
    "bracket": re.compile(rf"{_IN_BRACKETS}(?:\s+{STAMP})?"),  # [Ann] words
    "heading": re.compile(rf"{_NAME}[\s|•-]{{1,40}}{STAMP}$"),  # Ann  0:12
    "tab": re.compile(rf"{_NAME}(?: ?\t| {{3}})\s*(?:{STAMP}(?:\s|$))?"),
    "time": re.compile(rf"{_NAME}[\s|•-]{{1,40}}{STAMP}\s"),  # Ann 0:12 words
    "dash": re.compile(rf"{_NAME}(?: [-–—]{{1,2}} |(?<=^[QAIP])[.)] )"),  # Ann - words
    "capitals": re.compile(r"(?P<name>(?:[A-Z]{3,}|Speaker)(?:[ _]\d+)?) (?![a-z])"),  # ANN Words
    "alone": re.compile(rf"{_NAME}$"),
}
_ALSO_PROSE = {"time", "dash", "capitals", "alone"}
_UNSEEN = re.compile(r"\*\*|__|[\u200b\u200e\u200f\u202a-\u202e\ufeff]")  # bold and direction marks
_LONGEST_LABEL = 200
# Within a line, a label follows the end of a sentence or opens an aside: `[Ann: words]`.
_INNER_COLON = re.compile(_COLON)
_INNER_NAME = re.compile(
    r"(?:(?P<aside>[\[(])|(?<=[。！？])|(?<=[.!?…\"”)\]]) +)"
    r"(?P<name>(?:(?:Dr|Mrs?|Ms|Prof)\. )?[^\s.!?。！？\[(][^.!?。！？]{0,60}?) ?$"
)
_INNER_STAMP = re.compile(rf"\s?[\[(#]{CLOCK}(?:-\d#|[\])#])")
_MOST_NAMES_SOUGHT = 40


@dataclass(frozen=True)
class _Label:
    name: str
    words: str  # the rest of the line


class _Line:
    def __init__(self, text: str, known: Collection[str]) -> None:
        self.text = text.strip()
        plain = _UNSEEN.sub("", self.text.replace("\u00a0", " ")).strip()
        lead = _LEAD.match(plain[:_LONGEST_LABEL])
        assert lead is not None
        self.marks_change, self.has_stamp = bool(lead["change"]), bool(lead["stamp"])
        self.body = plain[lead.end() :]
        self.labels = {
            shape: _Label(_unwrapped(match["name"]), self.body[match.end() :].strip())
            for shape, pattern in _SHAPES.items()
            if (match := pattern.match(self.body, 0, _LONGEST_LABEL))
        }
        for name in known:  # a display name may itself hold a colon
            if ":" in name and self.body.startswith(f"{name}:"):
                self.labels = {"colon": _Label(name, self.body[len(name) + 1 :].strip())}


def with_speakers(cues: list[Turn], known: Known) -> list[Turn]:
    """Divides each cue at its labels. A speaker carries on over a cue's lines, and no further.

    A document with no times is one cue. If nothing is labelled, the cues come back as they are.
    """
    if known is None:
        return cues
    lines = [[_Line(text, known) for text in cue.text.splitlines() if text.strip()] for cue in cues]
    layout = _Layout(cues, lines, known)
    if not layout.shape and not any(cue.speaker for cue in cues):
        return cues
    return [turn for cue, own in zip(cues, lines, strict=True) for turn in layout.turns(cue, own)]


class _Layout:
    """How one file labels its speakers."""

    def __init__(self, cues: list[Turn], lines: list[list[_Line]], known: Collection[str]) -> None:
        stated = {cue.speaker for cue in cues if cue.speaker}
        self._known = {person_key(name) for name in (*known, *stated)}
        bare = [own for cue, own in zip(cues, lines, strict=True) if not cue.speaker]
        self._labels = self._candidates([line for own in bare for line in own])
        self._counts = {
            shape: Counter(person_key(label.name) for label in labels)
            for shape, labels in self._labels.items()
        }
        in_use = [shape for shape in self._labels if self._is_in_use(shape, bare)]
        self.shape = max(in_use, key=self._support, default=None)
        names = self._counts[self.shape] if self.shape else Counter[str]()
        self._speakers = self._known | {name for name, count in names.items() if count > 1}
        leading = [line for own in bare for line in own if self._leading_label(line)]
        self._speakers |= {person_key(line.labels[str(self.shape)].name) for line in leading[:1]}
        self._has_stamps = 2 * sum(line.has_stamp for line in leading) > len(leading)
        self._labels_each_line = _labels_each_line(
            [line.labels[str(self.shape)] for line in leading], sum(map(len, bare))
        )
        self._is_one_paragraph = len(leading) <= 1
        self._is_inline = self.shape == "colon" and 2 * len(leading) <= names.total()
        self._any_speaker = _ending_in(
            sorted(self._speakers, key=lambda name: -names[name])[:_MOST_NAMES_SOUGHT]
        )

    def turns(self, cue: Turn, lines: list[_Line]) -> Iterator[Turn]:
        for speaker, parts in groupby(self._parts(cue, lines), key=lambda part: part[0]):
            words = (_INNER_STAMP.sub("", text).strip() for _, text in parts)
            yield replace(cue, text="\n".join(filter(None, words)), speaker=speaker)
        if not lines:
            yield cue

    def _parts(self, cue: Turn, lines: list[_Line]) -> Iterator[tuple[str | None, str]]:
        speaker, has_spoken = cue.speaker, False
        for line in lines:
            words = line.text
            if label := None if cue.speaker else self._leading_label(line):
                speaker, words, has_spoken = stated_speaker(label.name), label.words, False
            elif label := self._stray_label(line):
                speaker, words = _if_same(speaker, label.name), label.words
            elif line.has_stamp and not line.body:
                speaker = None if has_spoken else speaker
                continue
            elif has_spoken and self._starts_unlabelled_turn(line, cue):
                speaker = None
            has_spoken |= bool(words)
            speaker = yield from self._inner_parts(speaker, words)

    def _starts_unlabelled_turn(self, line: _Line, cue: Turn) -> bool:
        is_dash_or_chevron = line.marks_change and (cue.span or line.text.startswith(">>"))
        is_own_cue = (line.has_stamp and self._has_stamps) or (
            self._labels_each_line and not cue.span
        )
        return bool(is_dash_or_chevron or is_own_cue)

    def _inner_parts(
        self, speaker: str | None, words: str
    ) -> Generator[tuple[str | None, str], None, str | None]:
        """Divides one line, and returns who is speaking at its end."""
        position = 0
        for colon in _INNER_COLON.finditer(words):
            start = max(position, colon.start() - _LONGEST_LABEL)
            label = self._inner_label(words, start, colon.start())
            if label is None:
                continue
            yield speaker, words[position : label.start()]
            position, name = colon.end(), label["name"]
            if label["aside"]:
                closing = re.compile(r"[\])]|$").search(words, position)
                assert closing is not None
                yield _if_same(speaker, name), words[position : closing.start()]
                position = closing.end()
            elif self.shape == "colon" and (label.re is _INNER_NAME or self._runs_on(label)):
                speaker = stated_speaker(name)
            else:  # it may be an interviewer addressing someone, as in `Tell me, Sam: why?`
                speaker = _if_same(speaker, name)
        yield speaker, words[position:]
        return speaker

    def _runs_on(self, label: re.Match[str]) -> bool:
        """Whether a label in mid-sentence starts a turn, as in a paragraph with no punctuation."""
        is_addressed = label.string.endswith(", ", 0, label.start())
        return self._is_one_paragraph and is_role(label["name"]) and not is_addressed

    def _inner_label(self, words: str, start: int, colon: int) -> re.Match[str] | None:
        match = _INNER_NAME.search(words, start, colon)
        if match and self._is_inner_name(match):
            return match
        return self._any_speaker.search(words, start, colon)

    def _is_inner_name(self, match: re.Match[str]) -> bool:
        name = match["name"]
        if person_key(name) in self._speakers or is_role(name):
            return True
        is_likely = self._is_inline or is_full_name(name) or _follows_question(match)
        return self.shape == "colon" and is_likely and can_be_name(name)

    def _leading_label(self, line: _Line) -> _Label | None:
        label = line.labels.get(self.shape or "")
        is_counted = label and person_key(label.name) in self._counts[str(self.shape)]
        return label if is_counted else None

    def _stray_label(self, line: _Line) -> _Label | None:
        for shape, label in line.labels.items():
            key = person_key(label.name)
            count = 0 if shape in _ALSO_PROSE else self._counts.get(shape, Counter())[key]
            is_likely = count > 1 or (count and (is_full_name(label.name) or shape == "heading"))
            is_word_alone = shape == "alone" and not self.shape  # a row of one word, such as `I`
            if (key in self._speakers or is_role(label.name) or is_likely) and not is_word_alone:
                return label
        return None

    def _candidates(self, lines: list[_Line]) -> dict[str, list[_Label]]:
        """By shape, the labels whose names can be names, in the order of the file."""
        phrases = defaultdict(list)
        for line in lines:
            for shape, label in line.labels.items():
                phrases[shape].append(label)
            phrases["colon"] += self._inner_candidates(line)
        candidates = {}
        for shape, labels in phrases.items():
            counts = Counter(name_key(label.name) for label in labels)
            candidates[shape] = [
                label
                for label in labels
                if self._is_name(label.name, shape, counts[name_key(label.name)] > 1)
            ]
        candidates["colon"] = self._without_clauses(candidates.get("colon", []))
        return {shape: candidates[shape] for shape in _SHAPES if candidates.get(shape)}

    def _without_clauses(self, labels: list[_Label]) -> list[_Label]:
        """Where every turn starts with a capital, `Short answer: no` carries one on."""
        counts = Counter(person_key(label.name) for label in labels)
        sure = {name for name, n in counts.items() if n > 1 or name in self._known or is_role(name)}
        starts = [label.words[:1] for label in labels if person_key(label.name) in sure]
        if not starts or len(sure) > _MOST_NAMES_SOUGHT or not all(map(str.isupper, starts)):
            return labels
        return [
            label
            for label in labels
            if not label.words[:1].islower()
            or is_full_name(label.name)
            or is_near_miss(label.name, sure)
        ]

    def _inner_candidates(self, line: _Line) -> Iterator[_Label]:
        words = line.labels["colon"].words if "colon" in line.labels else line.body
        for colon in _INNER_COLON.finditer(words):
            start = max(0, colon.start() - _LONGEST_LABEL)
            if match := _INNER_NAME.search(words, start, colon.start()):
                yield _Label(match["name"], words[colon.end() : colon.end() + _LONGEST_LABEL])

    def _is_name(self, phrase: str, shape: str, recurs: bool) -> bool:
        if person_key(phrase) in self._known or is_role(phrase):
            return True
        if shape == "bracket" and is_remark(phrase):
            return False
        if shape == "alone" and phrase == phrase.lower() and len(phrase.split()) > 2:
            return False  # speech with no capitals or punctuation
        return can_be_name(phrase, recurs and shape not in _ALSO_PROSE)

    def _is_in_use(self, shape: str, cues: list[list[_Line]]) -> bool:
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
            is_written = any(name != name.lower() for name in names)
            return has_role or (recurring > 1 and is_every_other and is_written)
        openings = [own[0].labels.get(shape) for own in cues if own]
        opened = sum(bool(label and person_key(label.name) in counts) for label in openings)
        is_habit = len(labels) > 1 and 2 * opened > len(openings)
        is_exchange = any(is_prompt(a.words.partition(b.name)[0]) for a, b in changes)
        if shape in _ALSO_PROSE:
            return has_role or recurring > 1 or (is_habit and is_exchange)
        comes_back = recurring > 1 or len(changes) >= len(counts) > 1
        looks_spoken = is_exchange or len(openings) > 1 or all(map(is_full_name, names))
        is_one_voice = len(counts) == 1 and (is_habit or len(labels) > 2)
        is_tools = shape == "heading" and (is_habit or recurring > 0)
        return has_role or comes_back or is_one_voice or is_tools or (is_habit and looks_spoken)

    def _support(self, shape: str) -> tuple[int, int]:
        counts = self._counts[shape]
        repeated = (n for name, n in counts.items() if n > 1 or name in self._known)
        has_known = not self._known.isdisjoint(counts)
        return has_known * sum(repeated), counts.total()


def _labels_each_line(labels: list[_Label], line_count: int) -> bool:
    """A tool does, even when the speaker stays. Its line with no label is then nobody's."""
    names = [label.name for label in labels if label.words]
    repeats = any(first == second for first, second in pairwise(names))
    is_by_tool = repeats or all(name.startswith("SPEAKER_") for name in names)
    return is_by_tool and 3 * len(names) > 2 * line_count


def _unwrapped(name: str) -> str:
    return re.sub(f"^{_IN_BRACKETS}$", r"\1", name.strip(" *")).strip()


def _if_same(speaker: str | None, name: str) -> str | None:
    return speaker if speaker and person_key(speaker) == person_key(name) else None


def _follows_question(match: re.Match[str]) -> bool:
    return match.string[match.start() - 1 : match.start()] in ("?", "？")


def _ending_in(keys: list[str]) -> re.Pattern[str]:
    """Matches one of these names at the end of a text, whatever stands before it."""
    names = (re.escape(key).replace(r"\ ", "[ _]") for key in keys if len(key) > 1)
    choice = "|".join(["interviewer", "participant", *names])
    return re.compile(
        rf"(?P<aside>[\[(])?(?<![A-Za-z\d])(?P<name>(?:speaker[ _]?)?(?:{choice})) ?$",
        re.IGNORECASE,
    )
