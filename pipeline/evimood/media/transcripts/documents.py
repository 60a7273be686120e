"""Plain text and Word documents, as people type them and as meeting tools export them."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.transcripts.captions import lines_of, spoken_turns
from evimood.media.transcripts.labels import Known, with_speakers
from evimood.media.transcripts.rows import has_header, read_rows, turns_of_grid
from evimood.media.transcripts.times import CLOCK, STAMP, seconds
from evimood.media.turns import Turn

_RANGE = re.compile(rf"\s*[\[(]?({CLOCK}) ?(?:-->|[-–,]) ?({CLOCK})[\])]?(?:,.*)?")
_START = re.compile(rf"\s*(?:[\[(]({CLOCK})[\])]|(?=\d+:\d\d:)({CLOCK}))")
# What meeting tools and typists add, which would otherwise count as the last speaker's words.
_NOT_SPEECH = re.compile(
    rf"[\s#*\[(]*(?:transcribed by \S+(?: \S+)?|[^:]{{1,80}} (?:started|stopped) transcription"
    rf"|(?-i:(?!I )[A-Z]\S+ ){{1,4}}(?:joined|left) the meeting"
    rf"|(?:meeting|transcription) ended after {STAMP}.*|this editable transcript was .*"
    r"|end of (?:interview|transcript|recording|audio|file)\.?)[\s*\])]*",
    re.IGNORECASE,
)
_WORD_XML_BYTES = 4 * limits.TRANSCRIPT_BYTES


def read_plain(source: Source, known: Known) -> list[Turn]:
    lines = lines_of(source)
    return read_rows(source, known) if has_header(lines) else _turns_of_lines(lines, known)


def read_docx(source: Source, known: Known) -> list[Turn]:
    from docx import Document

    with source.open(limits.TRANSCRIPT_BYTES) as (file, _):
        content = io.BytesIO(file.read())
    try:
        limits.refuse_unpacked_size(zipfile.ZipFile(content), _WORD_XML_BYTES)
        text = "\n".join(_word_lines(Document(content).element.body))
    except zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError:
        raise DamagedInputError(
            "it is not a Word document, or it has a password. Save it again as .docx without one"
        ) from None
    return _turns_of_lines(text.splitlines(), known)


def turns_of_text(text: str, known: Known) -> list[Turn]:
    """A turn for each line."""
    return [
        replace(turn, text=line.strip())
        for turn in with_speakers([Turn(text)], known)
        for line in turn.text.splitlines()
        if line.strip()
    ]


def _turns_of_lines(lines: list[str], known: Known) -> list[Turn]:
    spoken = [line for line in lines if line.strip() and not _NOT_SPEECH.fullmatch(line[:300])]
    if (rows := turns_of_grid([line.split("\t") for line in spoken])) is not None:
        return with_speakers(rows, known)
    ranges = sum(bool(_RANGE.match(line)) for line in spoken)
    if 5 * ranges >= len(spoken) > 1:
        return spoken_turns(list(_cues(spoken)), known)
    turns = turns_of_text("\n".join(spoken), known)
    starts = [_START.match(turn.text) for turn in turns]
    if any(turn.speaker for turn in turns) or 3 * sum(map(bool, starts)) <= len(turns):
        return turns
    return [
        Turn(turn.text[start.end() :].strip(), seconds(start[1] or start[2])) if start else turn
        for turn, start in zip(turns, starts, strict=True)
    ]


def _cues(lines: list[str]) -> Iterator[Turn]:
    """Each range of times, with the text from there to the next."""
    ranges = [(number, match) for number, line in enumerate(lines) if (match := _RANGE.match(line))]
    ends = [*(number for number, _ in ranges[1:]), len(lines)]
    for (number, times), end in zip(ranges, ends, strict=True):
        body = [lines[number][times.end() :], *lines[number + 1 : end]]
        is_next_number = end < len(lines) and len(body) > 2 and body[-1].strip().isdecimal()
        text = "\n".join(body[:-1] if is_next_number else body)
        yield Turn(text, seconds(times[1]), seconds(times[2]))


def _word_lines(body: Any) -> Iterator[str]:
    """A line for each paragraph, and for each table row with tabs between its cells."""

    def text(paragraph: Any) -> str:  # paragraph.text would lose tracked insertions
        runs = paragraph.xpath(".//w:r[not(ancestor::w:moveFrom or ancestor::w:txbxContent)]")
        return "".join(run.text for run in runs)

    for block in body.xpath(".//w:p[not(ancestor::w:tbl or ancestor::w:p)] | .//w:tr"):
        if block.tag.endswith("}p"):
            yield text(block)
        else:
            cells = (" ".join(map(text, cell.xpath("./w:p"))) for cell in block.xpath("./w:tc"))
            yield "\t".join(" ".join(cell.split()) for cell in cells)
