"""Who speaks when, from a diariser's RTTM or Praat's TextGrid."""

import re
from collections.abc import Iterable
from dataclasses import replace

from evimood.errors import DamagedInputError
from evimood.media.sources import Source
from evimood.media.transcripts.captions import lines_of
from evimood.media.transcripts.labels import Known, with_speakers
from evimood.media.transcripts.names import spellings_of, stated_speaker
from evimood.media.transcripts.words import turns_of_words
from evimood.media.turns import Turn

# The recording's name may hold spaces, so the times are known by the two blank fields after them.
_RTTM_TURN = re.compile(r"SPEAKER (.+?) \S+ ([\d.e+-]+) ([\d.e+-]+) [^\d\s]+ [^\d\s]+ (.+)")
_RTTM_ENDING = re.compile(r"(?: (?:<NA>|NA|\d\.\d+)){1,2}$")
_SILENCES = {"silent", "sil", "sp", "#", "<p:>"}


def read_rttm(source: Source, known: Known) -> list[Turn]:
    turns, recordings = [], set()
    for number, line in enumerate(lines_of(source), 1):
        fields = line.split()
        if fields[:1] != ["SPEAKER"]:
            continue
        match = _RTTM_TURN.fullmatch(" ".join(fields)[:1000])
        try:
            recording, start, length, rest = match.groups() if match else ()
            speaker = stated_speaker(_RTTM_ENDING.sub("", rest).replace("<NA>", ""))
            turns.append(Turn("", float(start), float(start) + float(length), speaker))
        except ValueError:
            raise DamagedInputError(f"line {number} is not an RTTM turn. Correct it") from None
        recordings.add(recording)
    if len(recordings) != 1:
        raise DamagedInputError(f"it has turns of {len(recordings)} recordings. Give it one")
    return turns


def rttm_text(recording: str, turns: Iterable[Turn]) -> str:
    """Of the turns that have times. RTTM's names hold no spaces."""
    return "".join(
        f"SPEAKER {'_'.join(recording.split())} 1 {span[0]:.3f} {span[1] - span[0]:.3f} <NA> <NA> "
        f"{'_'.join((turn.speaker or 'unknown').split())} <NA> <NA>\n"
        for turn in turns
        if (span := turn.span)
    )


def read_textgrid(source: Source, known: Known) -> list[Turn]:
    """Each tier is a speaker. A lone tier may name the speakers in its intervals instead."""
    tiers = _interval_tiers(source)
    is_lone = len(tiers) == 1 and not spellings_of(known or (), [tiers[0][0]])
    turns = []
    for name, intervals in tiers:
        is_of_words = bool(re.search(r"\bwords?$", name))
        speaker = None if is_lone else re.sub(r" - words?$", "", name)
        spoken = [replace(turn, speaker=speaker) for turn in intervals]
        turns += turns_of_words(spoken) if is_of_words else spoken
    return with_speakers(sorted(turns, key=lambda turn: turn.start or 0), known)


def _interval_tiers(source: Source) -> list[tuple[str, list[Turn]]]:
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    try:
        tiers = parseTextgridStr("\n".join(lines_of(source)) + "\n")["tiers"]
        return [
            (
                tier["name"],
                [
                    Turn("" if label == "sounding" else label, float(start), float(end))
                    for start, end, label in tier["entries"]
                    if label not in _SILENCES
                ],
            )
            for tier in tiers
            if tier["class"] == "IntervalTier" and not re.search(r"\bphones?$", tier["name"])
        ]
    except PraatioException, LookupError, ValueError, TypeError, AttributeError:
        raise DamagedInputError("it is not a TextGrid. In Praat, use 'Save as text file'") from None
