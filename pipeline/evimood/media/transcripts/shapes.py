"""The shapes that a speaker's label can have in a line of text."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from evimood.media.transcripts.times import STAMP

_NAME = r"(?P<name>[^\s:：][^:：\t]{0,79}?)"
_IN_BRACKETS = r"[\[(【](?P<name>(?:[^\[\]()【】:：]|[\[(][^\[\]()]*[\])]){1,80})[\])】]"
_COLON = r"(?:(?<!\d):|:(?!\d\d)|：)(?!//)"
# Line numbers, bullets and a time may stand before any label.
_LEAD = re.compile(
    rf"(?:\d+[.)]?\s+(?=[^\d\s]\S{{0,30}}[:：]\s))?(?P<change>>+|[-–—](?!\d))?[\s#•]*"
    rf"(?:(?P<stamp>{STAMP})(?::?[\s|-]+|:?$|(?<=[\])])))?"
)
SHAPES = {
    "colon": re.compile(rf"{_NAME}\s?(?:\s?{STAMP}\s?)?{_COLON}"),  # Ann: words
    "bracket": re.compile(rf"{_IN_BRACKETS}(?:\s+{STAMP})?"),  # [Ann] words
    "heading": re.compile(rf"{_NAME}[\s|•-]{{1,40}}{STAMP}$"),  # Ann  0:12
    "tab": re.compile(rf"{_NAME}(?: ?\t| {{3}})\s*(?:{STAMP}(?:\s|$))?"),
    "time": re.compile(rf"{_NAME}[\s|•-]{{1,40}}{STAMP}\s"),  # Ann 0:12 words
    "dash": re.compile(rf"{_NAME}(?: [-–—]{{1,2}} |(?<=^[QAIP])[.)] )"),  # Ann - words
    "capitals": re.compile(r"(?P<name>(?:[A-Z]{3,}|Speaker)(?:[ _]\d+)?) (?![a-z])"),  # ANN Words
    "alone": re.compile(rf"{_NAME}$"),
}
AMBIGUOUS_SHAPES = {"time", "dash", "capitals", "alone"}  # ordinary prose can match these too
# Bold and direction marks.
_FORMATTING = re.compile(r"\*\*|__|[\u200b\u200e\u200f\u202a-\u202e\ufeff]")
MAX_LABEL_CHARACTERS = 200
# Within a line, a label follows the end of a sentence or opens an aside: `[Ann: words]`.
INNER_COLON = re.compile(_COLON)
INNER_NAME = re.compile(
    r"(?:(?P<aside>[\[(])|(?<=[。！？])|(?<=[.!?…\"”)\]]) +)"
    r"(?P<name>(?:(?:Dr|Mrs?|Ms|Prof)\. )?[^\s.!?。！？\[(][^.!?。！？]{0,60}?) ?$"
)


@dataclass(frozen=True)
class Label:
    name: str
    words: str  # the rest of the line


class Line:
    """A line of text, and the label it would start with in each shape, name or not."""

    def __init__(self, text: str, known: Collection[str]) -> None:
        self.text = text.strip()
        plain = _FORMATTING.sub("", self.text.replace("\u00a0", " ")).strip()
        lead = _LEAD.match(plain[:MAX_LABEL_CHARACTERS])
        assert lead is not None
        self.marks_change, self.has_stamp = bool(lead["change"]), bool(lead["stamp"])
        self.body = plain[lead.end() :]
        self.labels = {
            shape: Label(_unwrapped(match["name"]), self.body[match.end() :].strip())
            for shape, pattern in SHAPES.items()
            if (match := pattern.match(self.body, 0, MAX_LABEL_CHARACTERS))
        }
        for name in known:  # a display name may itself hold a colon
            if ":" in name and self.body.startswith(f"{name}:"):
                self.labels = {"colon": Label(name, self.body[len(name) + 1 :].strip())}

    def inner_labels(self) -> Iterator[Label]:
        words = self.labels["colon"].words if "colon" in self.labels else self.body
        for colon in INNER_COLON.finditer(words):
            start = max(0, colon.start() - MAX_LABEL_CHARACTERS)
            if match := INNER_NAME.search(words, start, colon.start()):
                yield Label(match["name"], words[colon.end() : colon.end() + MAX_LABEL_CHARACTERS])


def _unwrapped(name: str) -> str:
    return re.sub(f"^{_IN_BRACKETS}$", r"\1", name.strip(" *")).strip()
