"""`evimood listen`: a page on which to hear each voice of a recording, and what was kept."""

import math
import wave
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evimood.corpora.corrected_turns import file_stem
from evimood.corpora.manifest import Corpus, Recording
from evimood.corpora.problems import Problem
from evimood.corpora.reading import read_corpora
from evimood.corpora.speech import read_speech
from evimood.errors import DamagedInputError, EvimoodError
from evimood.extraction.findings import TROUBLED, Finding, findings_of
from evimood.extraction.published import Features
from evimood.media.audio import RATE, Sound, open_sound
from evimood.media.spans import Coverage, Span, total_seconds, union
from evimood.reporting.listening import Clip, Entry, listening_page
from evimood.runtime.edited_turns import keep_edited_turns
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing
from evimood.runtime.progress import progress_bar
from evimood.study.settling import current_turns

_EXCERPTS, _EXCERPT_SECONDS = 5, 3
_UNTROUBLED_SHOWN = 20


def listen(corpus: str, recordings: Sequence[str] = (), study: str | Path = ".") -> Path:
    """Writes listening/<corpus>/index.html, and returns it. It replaces the last such page.

    It has excerpts of each doubtful recording and of some others. Recordings that are named are
    given whole instead.
    """
    opened = Study.open(study)
    keep_edited_turns(opened)
    read = read_corpora(opened, [corpus])[corpus]
    read.require_recordings(recordings)
    findings = _findings(read, Features(opened.features / corpus))
    chosen = _chosen(read, recordings, findings)
    with (
        publishing(opened, opened.listening, [corpus]) as draft,
        progress_bar("Cutting excerpts", len(chosen)) as bar,
    ):
        (folder := draft / corpus).mkdir()
        entries = []
        for recording in chosen:
            name = recording.recording
            doubts = [f"{finding.cause}." for finding in findings[name]]
            try:
                clips = _clips(opened, read, recording, folder, is_whole=bool(recordings))
            except (DamagedInputError, OSError) as error:
                clips, doubts = [], [f"{Problem.of(error).reason}."]
            entries.append(Entry(name, recording.subject, doubts, clips))
            bar.update()
        page = listening_page(corpus, entries, len(read.recordings), is_whole=bool(recordings))
        (folder / "index.html").write_text(page, encoding="utf-8")
    return opened.listening / corpus / "index.html"


def _findings(corpus: Corpus, features: Features) -> dict[str, list[Finding]]:
    quality = features.quality.dropna(subset="reason")
    of_speech = quality[quality.kind.isin(corpus.kinds_from("audio", "words"))]
    by_recording = defaultdict(list)
    for finding in findings_of(of_speech[["recording", "kind", "status", "reason"]].to_numpy()):
        if finding.state in TROUBLED:
            by_recording[finding.recording].append(finding)
    return by_recording


def _chosen(
    corpus: Corpus, named: Sequence[str], findings: dict[str, list[Finding]]
) -> list[Recording]:
    """The gravest first."""
    heard = [r for r in corpus.recordings if r.sound and (not named or r.recording in named)]
    if not heard:
        raise EvimoodError(f"There is no sound to listen to in {corpus.name}.")
    troubled = [recording for recording in heard if findings[recording.recording]]
    troubled.sort(key=lambda recording: TROUBLED.index(findings[recording.recording][0].state))
    rest = [recording for recording in heard if not findings[recording.recording]]
    return troubled + (rest if named else rest[:: max(1, math.ceil(len(rest) / _UNTROUBLED_SHOWN))])


def _clips(
    study: Study, corpus: Corpus, recording: Recording, folder: Path, is_whole: bool
) -> list[Clip]:
    assert recording.sound
    diarized = current_turns(study, corpus.name, recording.recording)
    selection, clips = recording.selection, []
    with open_sound(recording.sound, selection.channel, selection.track) as sound:
        voices: dict[str, list[Span]] = defaultdict(list)
        for turn in diarized or ():
            if turn.speaker and turn.span:
                voices[turn.speaker].append(turn.span)
        for number, (label, spans) in enumerate((voices or _given(recording, sound)).items(), 1):
            if sound and spans:
                name = f"{file_stem(recording.recording)}-{number}.wav"
                heard = spans if is_whole else Coverage(spans).excerpts(_EXCERPTS, _EXCERPT_SECONDS)
                _write_wav(sound, union(heard), folder / name)
                clips.append(Clip(label, total_seconds(union(spans)), name, bool(diarized)))
    return clips


def _given(recording: Recording, sound: Sound | None) -> dict[str, list[Span]]:
    """As its files and settings divide it."""
    speech, whole = read_speech(recording), [(0.0, sound.seconds if sound else 0.0)]
    if isinstance(speech.spans, Problem):
        return {"everyone": whole}
    others = speech.timing.others_spans() if speech.timing else []
    return {"participant": whole if speech.spans is None else speech.spans, "others": others}


def _write_wav(sound: Sound, spans: list[Span], path: Path) -> None:
    """At full volume, with a short silence at each cut."""
    peak = max((np.abs(block).max() for block in sound.blocks(spans)), default=0)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for span in spans:
            for block in *sound.blocks([span]), np.zeros(RATE // 4):
                file.writeframes((block * 30_000 / max(peak, 1e-4)).astype(np.int16).tobytes())
