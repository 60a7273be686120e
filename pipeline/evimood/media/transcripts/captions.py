"""SRT and WebVTT."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.transcripts.labels import Known, with_speakers
from evimood.media.transcripts.names import stated_speaker
from evimood.media.transcripts.times import CLOCK, seconds
from evimood.media.turns import Turn

_CUE_TIMES = re.compile(rf"\s*({CLOCK})\s*-->\s*({CLOCK})")
_VOICE_TAG = re.compile(r"<v(?:\.[^ >]{0,80})?(?:\s([^>]{0,200}))?>|</v>")
_WORD_TIME = re.compile(rf"<{CLOCK}>")
# Only real tags, so that `<3 hours and >5 beers` stays.
_MARKUP = re.compile(
    rf"</?(?:[biucs]|em|strong|font|span|lang|ruby|rt|br)(?:[ ./][^<>]{{0,200}})?>"
    rf"|{_WORD_TIME.pattern}|\{{\\[^{{}}]*\}}",
    re.IGNORECASE,
)


def lines_of(source: Source) -> list[str]:
    return re.split(r"\r{0,2}\n|\r", source.read_text(limits.TRANSCRIPT_BYTES).rstrip("\x1a"))


def read_captions(source: Source, known: Known) -> list[Turn]:
    # WebVTT is UTF-8 by its standard, whatever the corpus's other files are.
    lines = lines_of(replace(source, encoding="utf-8") if source.suffix == ".vtt" else source)
    if not lines[0].startswith("WEBVTT") and not any("-->" in line for line in lines):
        raise DamagedInputError("it has no line of times with '-->'. Export it again")
    cues = list(_cues(lines))
    if any(_WORD_TIME.search(cue.text) for cue in cues):
        cues = list(_without_rolling_lines(cues))
    turns = spoken_turns([voice for cue in cues for voice in _voices(cue)], known)
    return _without_highlighting(turns) if any("<u>" in cue.text for cue in cues) else turns


def spoken_turns(cues: list[Turn], known: Known) -> list[Turn]:
    """A cue's lines break where the screen ends, and not where a sentence does."""
    return [replace(turn, text=" ".join(turn.text.split())) for turn in with_speakers(cues, known)]


def _cues(lines: list[str]) -> Iterator[Turn]:
    starts = [number for number, line in enumerate(lines) if "-->" in line]
    for number, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        times = _CUE_TIMES.match(lines[number])
        if times is None:
            raise DamagedInputError(f"line {number + 1} is not 'hh:mm:ss.mmm --> ...'. Correct it")
        body = _cue_body(lines[number + 1 : following], is_last=following == len(lines))
        yield Turn(body, seconds(times[1]), seconds(times[2]))


def _cue_body(lines: list[str], is_last: bool) -> str:
    blocks = "\n".join(line.strip() for line in lines).lstrip("\n").rstrip().split("\n\n")
    *words, last = blocks[0].split("\n")
    is_next_number = len(blocks) == 1 and not is_last and last.isdecimal()
    if is_next_number:
        return "\n".join(words)
    # Meet leaves a blank line before a second speaker. Any other block is a note or a cue's name.
    return "\n".join([blocks[0], *takewhile(lambda block: block.startswith("("), blocks[1:])])


def _voices(cue: Turn) -> Iterator[Turn]:
    untagged, *tagged = _VOICE_TAG.split(cue.text)
    for name, text in [(None, untagged), *zip(tagged[::2], tagged[1::2], strict=True)]:
        if words := _plain(text):
            yield replace(cue, text=words, speaker=stated_speaker(name and html.unescape(name)))


def _plain(text: str) -> str:
    return html.unescape(_MARKUP.sub("", text)).strip()


def _without_rolling_lines(cues: list[Turn]) -> Iterator[Turn]:
    """Live captions scroll: a cue shows the last line again, and only new words carry times."""
    shown = None
    for cue in cues:
        lines = cue.text.split("\n")
        is_repeat = _plain(lines[0]) == shown and not _WORD_TIME.search(lines[0])
        yield replace(cue, text="\n".join(lines[is_repeat:]))
        shown = _plain(lines[-1]) or shown


def _without_highlighting(turns: list[Turn]) -> list[Turn]:
    """Highlighted captions repeat a sentence once for each word, with that word underlined."""
    merged: list[Turn] = []
    for turn in turns:
        last = merged[-1] if merged else None
        if last and (last.text, last.speaker, last.end) == (turn.text, turn.speaker, turn.start):
            merged[-1] = replace(last, end=turn.end)
        else:
            merged.append(turn)
    return merged
