"""One dialogue, written as each tool and typist writes it."""

import csv
import io
import json
from typing import NamedTuple

from docx import Document


class Said(NamedTuple):
    name: str | None  # None where the tool lost the label
    text: str
    start: float
    end: float


def dialogue(*turns):
    """From pairs of a name and words. Each turn takes 2.5 s of 3."""
    return [Said(name, text, 3.0 * n, 3.0 * n + 2.5) for n, (name, text) in enumerate(turns)]


def clock(time, mark="."):
    return f"00:{int(time // 60):02d}:{time % 60:06.3f}".replace(".", mark)


def _times(said, mark="."):
    return f"{clock(said.start, mark)} --> {clock(said.end, mark)}"


def _labelled(template, said):
    fields = {"short": f"{int(said.start // 60)}:{int(said.start % 60):02d}"}
    fields |= {"long": clock(said.start)[:8], "exact": clock(said.start)}
    return template.format(**said._asdict(), **fields) if said.name else said.text


def _vtt(template):
    def write(turns):
        cues = (f"{n}\n{_times(s)}\n{_labelled(template, s)}" for n, s in enumerate(turns, 1))
        return "\n\n".join(["WEBVTT", "NOTE a tool\nmade this", *cues]) + "\n"

    return write


def _srt(template):
    return lambda turns: "".join(
        f"{n}\r\n{_times(s, ',')}\r\n{_labelled(template, s)}\r\n\r\n"
        for n, s in enumerate(turns, 1)
    )


def _lines(template, before="", after="", between="\n"):
    return lambda turns: before + between.join(_labelled(template, s) for s in turns) + after


def _timed_lines(template):
    return lambda turns: "\n".join(_times(s) + _labelled(template, s) for s in turns)


def _highlighted(turns):
    cues = []
    for said in turns:
        words = said.text.split()
        edges = [said.start + n / 100 for n in range(len(words))] + [said.end]
        for n, word in enumerate(words):
            text = " ".join([*words[:n], f"<u>{word}</u>", *words[n + 1 :]])
            cues.append(Said(said.name, text, edges[n], edges[n + 1]))
    return _srt("[{name}]: {text}")(cues)


def _noscribe(turns):
    parts = ("<v {name}>{name}: ", "<v {name}>[{long}]", "<v {name}>{text}")
    cues = (
        f"{_times(s)}\n{_labelled(part, s)}" for s in turns for part in parts[0 if s.name else 2 :]
    )
    return "\n\n".join(["WEBVTT visit", *cues])


def _table(header, cells, separator=","):
    def write(turns):
        text = io.StringIO()
        rows = [header] * bool(header) + list(map(cells, turns))
        csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
        return text.getvalue()

    return write


def _ms(said):
    return round(said.start * 1000), round(said.end * 1000)


def _words(said, text_key="word", speaker_key="speaker"):
    words = said.text.split()
    step = (said.end - said.start) / len(words)
    edges = [said.start + n * step for n in range(len(words))] + [said.end]
    return [
        {text_key: word, "start": edges[n], "end": edges[n + 1], speaker_key: said.name}
        for n, word in enumerate(words)
    ]


def _json(key, record):
    return lambda turns: json.dumps(
        {"text": " ".join(s.text for s in turns), key: list(map(record, turns))}
    )


def _whisperx_words(turns):
    """Two turns to a segment, which is named for the second."""
    pairs = [turns[n : n + 2] for n in range(0, len(turns), 2)]
    segments = [
        {
            **{"start": pair[0].start, "end": pair[-1].end, "speaker": pair[-1].name},
            "text": " ".join(s.text for s in pair),
            "words": [word for s in pair for word in _words(s)],
        }
        for pair in pairs
    ]
    every_word = [word for segment in segments for word in segment["words"]]
    return json.dumps({"segments": segments, "word_segments": every_word})


def _fast_whisper(turns):
    chunks = [{"timestamp": [s.start, s.end], "text": s.text} for s in turns]
    named = [chunk | {"speaker": s.name} for chunk, s in zip(chunks, turns, strict=True)]
    return json.dumps({"chunks": chunks, "speakers": named})


def _textgrid(tiers):
    def write(turns):
        lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0"]
        lines += ["xmax = 999", "tiers? <exists>", f"size = {len(tiers(turns))}", "item []:"]
        for number, (name, intervals) in enumerate(tiers(turns).items(), 1):
            lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"']
            lines += ["xmin = 0", "xmax = 999", f"intervals: size = {len(intervals)}"]
            for n, s in enumerate(intervals, 1):
                lines += [f"intervals [{n}]:", f"xmin = {s.start}", f"xmax = {s.end}"]
                lines += [f'text = "{s.text}"']
        return "\n".join(lines).encode("utf-16")  # as Praat saves any text that is not ASCII

    return write


def _docx(paragraphs=None, cells=None):
    def write(turns):
        document, file = Document(), io.BytesIO()
        for paragraph in paragraphs(turns).split("\n\n") if paragraphs else ():
            document.add_paragraph(paragraph)
        table = document.add_table(0, len(cells(turns[0]))) if cells else None
        for said in turns if cells else ():
            for cell, text in zip(table.add_row().cells, cells(said), strict=True):
                cell.text = text
        document.save(file)
        return file.getvalue()

    return write


_TEAMS = _lines(
    "{name}   {short}\n{text}",
    "Interview-Meeting Recording\nMarch 3, 2026, 2:02PM\n\nIda Brenn started transcription\n\n",
    "\n\nIda Brenn stopped transcription",
    "\n\n",
)
_MEET_ENDING = "\nMeeting ended after 00:05:15 👋\nThis editable transcript was computer generated."
# In these, each turn is a cue or row with its own times.
TIMED = {
    "zoom.vtt": _vtt("{name}: {text}"),
    "chevrons.vtt": _vtt("&gt;&gt; {name}: {text}"),
    "teams.vtt": _vtt("<v {name}>{text}</v>"),
    "noscribe.vtt": _noscribe,
    "whisperx.srt": _srt("[{name}]: {text}"),
    "highlighted.srt": _highlighted,
    "meet.srt": _srt("({name})\n{text}"),
    "whisper-cpp.srt": _srt("({name}) {text}"),
    "old-teams.txt": _timed_lines("\n{name}\n{text}"),
    "old-teams.docx": _docx(
        lambda t: "\n\n".join(_timed_lines("\n{name}\n{text}")([s]) for s in t)
    ),
    "console.txt": lambda t: "\n".join(
        f"[{_times(s)}]  {_labelled('({name}) {text}', s)}" for s in t
    ),
    "audacity.txt": lambda t: "\n".join(
        f"{s.start:f}\t{s.end:f}\t{_labelled('{name}: {text}', s)}" for s in t
    ),
    "elan.txt": _table([], lambda s: [s.name, "", clock(s.start), clock(s.end), s.text], "\t"),
    "daic.txt": _table(
        ["start_time", "stop_time", "speaker", "value"], lambda s: [*s[2:], *s[:2]], "\t"
    ),
    "names.csv": _table(["start", "end", "name", "text"], lambda s: [*s[2:], *s[:2]]),
    "milliseconds.csv": _table(["start", "end", "speaker", "text"], lambda s: [*_ms(s), *s[:2]]),
    "whisperx.json": _whisperx_words,
    "fast-whisper.json": _fast_whisper,
    "whisper-cpp.json": _json(
        "transcription",
        lambda s: {
            "offsets": {"from": _ms(s)[0], "to": _ms(s)[1]},
            "text": f" {s.text}",
            "speaker": s.name or "?",
        },
    ),
    "assemblyai.json": _json(
        "utterances",
        lambda s: {"speaker": s.name, "start": _ms(s)[0], "end": _ms(s)[1], "text": s.text},
    ),
    "elevenlabs.json": lambda t: json.dumps(
        {"words": [word for s in t for word in _words(s, "text", "speaker_id")]}
    ),
    "tiers.TextGrid": _textgrid(
        lambda t: {name: [s for s in t if s.name == name] for name in {s.name: 0 for s in t}}
    ),
    "one-tier.TextGrid": _textgrid(
        lambda t: {"speech": [s._replace(text=_labelled("{name}: {text}", s)) for s in t]}
    ),
}
UNTIMED = {
    "typed.txt": _lines("{name}: {text}"),
    "bold.txt": _lines("**{name}:** {text}", between="\n\n"),
    "stamped.txt": _lines("[{long}] {name}: {text}"),
    "rev.txt": _lines("{name} ({long}):\n{text}"),
    "full-width.txt": _lines("{name}：{text}"),
    "inline.txt": _lines("{name}: {text}", between=" "),
    "dashed.txt": _lines("{name} - {text}"),
    "script.txt": _lines("{name}\n{text}", between="\n\n"),
    "bracketed.txt": _lines("[{name}] {text}"),
    "tabbed.txt": _lines("{long}\t{name}\t{text}"),
    "zoom-captions.txt": _lines("[{name}] {long}\n{text}", between="\n\n"),
    "otter.txt": _lines(
        "{name}  {short}  \n{text}", "", "\n\nTranscribed by https://otter.ai", "\n\n"
    ),
    "one-space.txt": _lines("{name} {short}\n{text}"),
    "transcribeme.txt": _lines("{name} {exact} {text}"),
    "word.txt": _lines("{long} {name}\n{text}", "Audio file\nvisit.wav\nTranscript\n"),
    "meet.txt": _lines("{name}: {text}", "Attendees\nIda, Tom\n", _MEET_ENDING, "\n00:05:00\n"),
    "teams.txt": _TEAMS,
    "teams.docx": _docx(_TEAMS),
    "table.docx": _docx(cells=lambda s: [s.name, s.text]),
}
LAYOUTS = TIMED | UNTIMED
