"""Deciding, for each recording and kind, what to extract or why not."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from pydantic import TypeAdapter

from evimood.corpora.manifest import Corpus, Recording
from evimood.corpora.problems import Problem
from evimood.corpora.speech import Speech, read_all_speech, read_speech
from evimood.extraction.running import Planned, Result
from evimood.extractors.entries import Outcome
from evimood.extractors.recipes import Recipe
from evimood.extractors.requests import Input, Requester
from evimood.media.probing import stated_seconds
from evimood.media.turns import Turn
from evimood.runtime.code import code_digest
from evimood.runtime.digests import digest
from evimood.runtime.store import is_stored, storing
from evimood.settings.base import Kind

_SPEECH = TypeAdapter(Speech)


class Plan:
    """The plan for one corpus."""

    def __init__(self, corpus: Corpus, requester: Requester) -> None:
        self.corpus = corpus
        self._requester = requester
        self.speech_entries: list[Path] = []
        speech = read_all_speech(
            corpus, partial(_remembered_speech, requester, self.speech_entries)
        )
        self.speech = {r.recording: own for r, own in zip(corpus.recordings, speech, strict=True)}
        self._imports_faces = any(recording.openface for recording in corpus.recordings)

    def transcripts(self, recipe: Recipe) -> dict[str, Planned]:
        """For the recordings that have sound but no words."""
        return {
            recording.recording: self._sound(recording, recipe)
            for recording in self.corpus.recordings
            if "text" in self.corpus.settings.kinds
            and recording.sound
            and self.speech[recording.recording].turns is None
            and not self._filtered(recording, "text")
        }

    def features(
        self, recipes: dict[str, Recipe], transcribed: dict[str, Result]
    ) -> dict[tuple[str, Kind], Planned]:
        """For each recording, and each kind that the corpus can give."""
        plans = {
            "voice": lambda recording: self._sound(recording, recipes["voice"]),
            "face": lambda recording: self._face(recording, recipes),
            "appearance": lambda recording: self._video(recording, recipes["appearance"]),
            "text": lambda recording: self._text(recording, recipes["text"], transcribed),
        }
        return {
            (recording.recording, kind): self._filtered(recording, kind) or plans[kind](recording)
            for kind in self.corpus.kinds
            for recording in self.corpus.recordings
        }

    def _sound(self, recording: Recording, recipe: Recipe) -> Planned:
        if recording.sound is None:
            return Outcome("absent", "no audio or video")
        spans = self.speech[recording.recording].spans
        if isinstance(spans, Problem):
            return spans
        wanted = Input.of_sound(recording.sound, recording.selection, spans)
        return self._requester.request(recipe, wanted)

    def _face(self, recording: Recording, recipes: dict[str, Recipe]) -> Planned:
        if not self._imports_faces:
            return self._video(recording, recipes["face"])
        if not recording.openface:
            why = ", and computed columns are never mixed with imported ones" * bool(
                recording.video
            )
            return Outcome("absent", f"no OpenFace file{why}")
        skipped = recording.selection.corrections.skipped
        wanted = Input(recording.openface, skipped=skipped, area=recording.face_area)
        return self._requester.request(recipes["openface"], wanted)

    def _video(self, recording: Recording, recipe: Recipe) -> Planned:
        if recording.video is None:
            return Outcome("absent", "no video")
        return self._requester.request(recipe, Input((recording.video,), area=recording.face_area))

    def _text(
        self, recording: Recording, recipe: Recipe, transcribed: dict[str, Result]
    ) -> Planned:
        turns = self.speech[recording.recording].turns
        if made := transcribed.get(recording.recording):
            if made.outcome.status == "failed":
                return Problem(str(made.outcome.reason), made.is_transient)
            rows = pq.read_table(made.entry).to_pylist()
            turns = [Turn(row["text"], row["time"]) for row in rows]
        if turns is None:
            return Outcome("absent", "no transcript")
        if isinstance(turns, Problem):
            return turns
        return self._requester.request(recipe, Input.of_turns(turns))

    def _filtered(self, recording: Recording, kind: Kind) -> Outcome | None:
        chosen = self.corpus.settings.filters.get(kind)
        if chosen is None:
            return None
        if not chosen.keeps_task(recording.task):
            return Outcome("filtered", f"its task is not in filters.{kind}.tasks")
        least, sound = chosen.min_seconds, recording.sound
        if least and sound and (stated_seconds(sound) or least) < least:
            return Outcome("filtered", f"it is shorter than {least:g} s")
        return None


def _remembered_speech(requester: Requester, used: list[Path], recording: Recording) -> Speech:
    """Reaching a transcript inside a tar archive takes seconds, so the result is stored."""
    source = recording.transcript
    if source is None or source.member is None:
        return read_speech(recording)
    content = [str(requester.digests[source.path]), source.member, bool(recording.sound)]
    key = digest(
        [
            content,
            asdict(recording.selection),
            code_digest("evimood.corpora.speech", ("media", "corpora")),
        ]
    )
    entry = requester.store.entry("speech", key, ".json")
    used.append(entry)
    if is_stored(entry):
        return _SPEECH.validate_json(entry.read_bytes())
    speech = read_speech(recording)
    if not any(isinstance(part, Problem) for part in (speech.spans, speech.turns)):
        with storing(entry) as draft:
            draft.write_bytes(_SPEECH.dump_json(speech))
    return speech
