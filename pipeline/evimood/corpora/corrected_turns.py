"""The turns of a diarised corpus as RTTM files, and the user's corrections of them."""

import re
from dataclasses import replace
from pathlib import Path

from evimood.corpora.manifest import Corpus, Recording
from evimood.media.sources import Source
from evimood.runtime.edited_turns import RTTM_FOLDER
from evimood.runtime.files import exists
from evimood.runtime.layout import Study


def file_stem(recording: str) -> str:
    """An id as any system accepts it in a file's name."""
    return re.sub(r'[<>:"/\\|?*%\s]|^\.', lambda unsafe: f"%{ord(unsafe[0]):02X}", recording)


def published_rttm(study: Study, corpus: str, recording: str) -> Path:
    return study.features / corpus / RTTM_FOLDER / f"{file_stem(recording)}.rttm"


def corrected_rttm(study: Study, corpus: str, recording: str) -> Path:
    return study.corrections / corpus / f"{file_stem(recording)}.rttm"


def with_corrections(study: Study, corpus: Corpus) -> Corpus:
    def corrected(recording: Recording) -> Recording:
        if not exists(path := corrected_rttm(study, corpus.name, recording.recording)):
            return recording
        speakers = recording.selection.speakers
        selection = replace(recording.selection, speakers=speakers and (*speakers, "participant"))
        return replace(recording, turns=Source(path), selection=selection)

    if not corpus.settings.diarize:
        return corpus
    return replace(corpus, recordings=list(map(corrected, corpus.recordings)))
