"""Finding the speakers' labels that stand in a transcript's text.

A label is a name in one of a few shapes. Whichever shape a file uses most starts its turns. A
label in any other shape makes the speaker unknown, so that a formatting mistake never gives one
person's words to another.
"""

import re
from collections.abc import Collection, Generator, Iterator
from dataclasses import replace
from itertools import groupby

from evimood.media.transcripts.layout import MAX_SPEAKERS, Layout
from evimood.media.transcripts.names import (
    can_be_name,
    is_full_name,
    is_role,
    person_key,
    stated_speaker,
)
from evimood.media.transcripts.shapes import (
    INNER_COLON,
    INNER_NAME,
    MAX_LABEL_CHARACTERS,
    Line,
)
from evimood.media.transcripts.times import CLOCK
from evimood.media.turns import Turn

Known = Collection[str] | None  # names that are sure to be speakers; with None, no text is a label

_INNER_STAMP = re.compile(rf"\s?[\[(#]{CLOCK}(?:-\d#|[\])#])")
_ASIDE_END = re.compile(r"[\])]|$")


def with_speakers(cues: list[Turn], known: Known) -> list[Turn]:
    """Splits each cue at its labels. A speaker carries on over a cue's lines, and no further.

    A document with no times is one cue. If nothing is labelled, the cues come back as they are.
    """
    if known is None:
        return cues
    lines = [[Line(text, known) for text in cue.text.splitlines() if text.strip()] for cue in cues]
    paired = list(zip(cues, lines, strict=True))
    stated = {cue.speaker for cue in cues if cue.speaker}
    layout = Layout([cue_lines for cue, cue_lines in paired if not cue.speaker], [*known, *stated])
    if not layout.shape and not stated:
        return cues
    splitter = _TurnSplitter(layout)
    return [turn for cue, cue_lines in paired for turn in splitter.turns(cue, cue_lines)]


class _TurnSplitter:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._any_speaker = _ending_in(list(layout.speakers)[:MAX_SPEAKERS])

    def turns(self, cue: Turn, lines: list[Line]) -> Iterator[Turn]:
        for speaker, parts in groupby(self._parts(cue, lines), key=lambda part: part[0]):
            words = (_INNER_STAMP.sub("", text).strip() for _, text in parts)
            yield replace(cue, text="\n".join(filter(None, words)), speaker=speaker)
        if not lines:
            yield cue

    def _parts(self, cue: Turn, lines: list[Line]) -> Iterator[tuple[str | None, str]]:
        speaker, has_spoken = cue.speaker, False
        for line in lines:
            words = line.text
            if label := None if cue.speaker else self._layout.leading_label(line):
                speaker, words, has_spoken = stated_speaker(label.name), label.words, False
            elif label := self._layout.stray_label(line):
                speaker, words = _if_same(speaker, label.name), label.words
            elif line.has_stamp and not line.body:
                speaker = None if has_spoken else speaker
                continue
            elif has_spoken and self._starts_unlabelled_turn(line, cue):
                speaker = None
            has_spoken |= bool(words)
            speaker = yield from self._inner_parts(speaker, words)

    def _starts_unlabelled_turn(self, line: Line, cue: Turn) -> bool:
        is_dash_or_chevron = line.marks_change and (cue.span or line.text.startswith(">>"))
        is_separate_cue = (line.has_stamp and self._layout.has_stamps) or (
            self._layout.labels_each_line and not cue.span
        )
        return bool(is_dash_or_chevron or is_separate_cue)

    def _inner_parts(
        self, speaker: str | None, words: str
    ) -> Generator[tuple[str | None, str], None, str | None]:
        """Splits one line, and returns who is speaking at its end."""
        position = 0
        for colon in INNER_COLON.finditer(words):
            start = max(position, colon.start() - MAX_LABEL_CHARACTERS)
            label = self._inner_label(words, start, colon.start())
            if label is None:
                continue
            yield speaker, words[position : label.start()]
            position, name = colon.end(), label["name"]
            if label["aside"]:
                closing = _ASIDE_END.search(words, position)
                assert closing is not None
                yield _if_same(speaker, name), words[position : closing.start()]
                position = closing.end()
            elif self._layout.shape == "colon" and (label.re is INNER_NAME or self._runs_on(label)):
                speaker = stated_speaker(name)
            else:  # it may be an interviewer addressing someone, as in `Tell me, Sam: why?`
                speaker = _if_same(speaker, name)
        yield speaker, words[position:]
        return speaker

    def _runs_on(self, label: re.Match[str]) -> bool:
        """Whether a label in mid-sentence starts a turn, as in a paragraph with no punctuation."""
        is_addressed = label.string.endswith(", ", 0, label.start())
        return self._layout.is_one_paragraph and is_role(label["name"]) and not is_addressed

    def _inner_label(self, words: str, start: int, colon: int) -> re.Match[str] | None:
        match = INNER_NAME.search(words, start, colon)
        if match and self._is_inner_name(match):
            return match
        return self._any_speaker.search(words, start, colon)

    def _is_inner_name(self, match: re.Match[str]) -> bool:
        name = match["name"]
        if person_key(name) in self._layout.speakers or is_role(name):
            return True
        is_likely = self._layout.is_inline or is_full_name(name) or _follows_question(match)
        return self._layout.shape == "colon" and is_likely and can_be_name(name)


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
