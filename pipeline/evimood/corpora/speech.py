"""What the participant says in each recording, and when."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

from evimood.corpora.manifest import Corpus, Recording
from evimood.corpora.problems import Problem
from evimood.errors import DamagedInputError, EvimoodError, raise_problems
from evimood.media.participant import Dialogue, UnknownParticipantError, own_words
from evimood.media.probing import probe
from evimood.media.sources import Source
from evimood.media.spans import Span
from evimood.media.turns import Turn
from evimood.runtime.progress import progress_bar

_NO_TURNS = Problem("nothing says when the participant speaks. Give timed turns, or a channel")


@dataclass(frozen=True)
class Speech:
    spans: list[Span] | Problem | None  # None: all of the sound is the participant's
    turns: list[Turn] | Problem | None  # None: there is no transcript


def read_speech(recording: Recording) -> Speech:
    dialogue = cache(lambda source: Dialogue(source, recording.selection))
    return Speech(_spans(recording, dialogue), _turns(recording, dialogue))


def read_all_speech(
    corpus: Corpus, read: Callable[[Recording], Speech] = read_speech
) -> list[Speech]:
    """For each recording. Stops if the participant cannot be told from the interviewer."""

    def attempt(recording: Recording) -> Speech | str:
        try:
            return read(recording)
        except UnknownParticipantError as error:
            return str(error)

    if not {"voice", "text"} & set(corpus.settings.kinds):
        return [Speech(None, None)] * len(corpus.recordings)
    results = []
    with (
        ThreadPoolExecutor(4) as threads,
        progress_bar("Reading transcripts", len(corpus.recordings)) as bar,
    ):
        for result in threads.map(attempt, corpus.recordings):
            results.append(result)
            bar.update()
    unknown = [result for result in results if isinstance(result, str)]
    raise_problems(f"corpora.{corpus.name}: cannot tell who the participant is", unknown)
    speech = [result for result in results if isinstance(result, Speech)]
    _refuse_undeclared_audio(corpus, speech)
    return speech


def _spans(
    recording: Recording, dialogue: Callable[[Source], Dialogue]
) -> list[Span] | Problem | None:
    if recording.sound is None:
        return None
    is_alone = recording.participant_only or recording.selection.channel is not None
    if is_alone and recording.selection.turns == "participant":
        return None
    timing = recording.turns or recording.transcript
    try:
        spans = dialogue(timing).spans() if timing else None
    except (DamagedInputError, OSError) as error:
        return None if is_alone and not recording.turns else Problem.of(error)
    if spans is None and not is_alone and _has_sound(recording.sound):
        return _NO_TURNS
    return spans


def _turns(
    recording: Recording, dialogue: Callable[[Source], Dialogue]
) -> list[Turn] | Problem | None:
    if recording.transcript is None:
        origin = f"The text of {recording.recording}"
        return own_words(recording.text, origin, recording.selection) if recording.text else None
    try:
        diarisation = dialogue(recording.turns) if recording.turns else None
        return dialogue(recording.transcript).turns(diarisation)
    except (DamagedInputError, OSError) as error:
        return Problem.of(error)


def _has_sound(source: Source) -> bool:
    try:
        return probe(source).has_sound
    except DamagedInputError:
        return False  # the extractor reports it
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def _refuse_undeclared_audio(corpus: Corpus, speech: list[Speech]) -> None:
    uses_sound = "voice" in corpus.settings.kinds or corpus.settings.transcribe
    has_turns = any(isinstance(own.spans, list) for own in speech)
    is_undeclared = any(own.spans is _NO_TURNS for own in speech) and not has_turns
    if corpus.settings.format == "table" and uses_sound and is_undeclared:
        raise EvimoodError(
            f"corpora.{corpus.name}: nothing says when the participant speaks, and an "
            "interviewer's prompts alone can predict the score. Give timed speaker turns in a "
            "`transcript` or `turns` column, or name a `channel`. If the audio holds no other "
            "voice, declare that with `--participant-only` (`participant_only: true`)."
        )
