"""`evimood settle`: saying which of a diarised recording's voices is the participant's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evimood.corpora.corrected_turns import corrected_rttm, published_rttm
from evimood.corpora.reading import read_corpora
from evimood.errors import DamagedInputError, EvimoodError, suggest
from evimood.media.sources import Source
from evimood.media.transcripts import read_turns
from evimood.media.transcripts.annotations import rttm_text
from evimood.media.transcripts.names import spellings_of
from evimood.media.turns import Turn
from evimood.runtime.edited_turns import keep_edited_turns
from evimood.runtime.files import is_file, write_text
from evimood.runtime.layout import Study


def settle(
    corpus: str, recording: str, speakers: str | Sequence[str], study: str | Path = "."
) -> Path:
    """Writes the recording's turns to corrections/, with these speakers as the participant.

    If one other voice is left, it is taken for the interviewer's. Returns the file.
    """
    opened = Study.open(study)
    keep_edited_turns(opened)
    read_corpora(opened, [corpus])[corpus].require_recordings([recording])
    turns = current_turns(opened, corpus, recording)
    if turns is None:
        raise EvimoodError(
            f"{recording} has not been diarised. Set `diarize: true` for {corpus}, and run "
            "`dvc repro`. A recording with its own turns or channel is never diarised."
        )
    labels = list(dict.fromkeys(turn.speaker for turn in turns if turn.speaker))
    chosen = set()
    for speaker in [speakers] if isinstance(speakers, str) else speakers:
        if not (matching := spellings_of([speaker], labels)):
            raise EvimoodError(f"{recording} has no voice '{speaker}'. {suggest(speaker, labels)}")
        chosen |= matching
    renamed = _renamed(labels, chosen)
    turns = [replace(turn, speaker=turn.speaker and renamed[turn.speaker]) for turn in turns]
    write_text(path := corrected_rttm(opened, corpus, recording), rttm_text(recording, turns))
    return path


def current_turns(study: Study, corpus: str, recording: str) -> list[Turn] | None:
    """As corrected, or else as diarised."""
    files = corrected_rttm(study, corpus, recording), published_rttm(study, corpus, recording)
    file = next((file for file in files if is_file(file)), None)
    try:
        return read_turns(Source(file)) if file else None
    except DamagedInputError as error:
        raise EvimoodError(f"Cannot use {file}: {error}.") from None


def _renamed(labels: list[str], chosen: set[str]) -> dict[str, str]:
    others = [label for label in labels if label not in chosen]
    names = dict.fromkeys(chosen, "participant") | {label: label for label in others}
    if len(others) == 1:
        return names | {others[0]: "interviewer"}
    return names | dict.fromkeys(spellings_of(["participant"], others), "SPEAKER_0")
