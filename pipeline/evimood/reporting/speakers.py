"""Who speaks in each recording, and how the participant was told from the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from evimood.extraction.published import Features
from evimood.extractors.base import InputType
from evimood.media.participant import SpeakerTotal, shares_of
from evimood.media.transcripts.names import is_anonymous
from evimood.reporting.blocks import Column, Table, count, share, text
from evimood.reporting.wording import counted

_SOURCES: dict[InputType, str] = {"audio": "Speech", "words": "Text"}
_BASES = {
    "labels": "selected by the speakers' labels",
    "turns": "selected by timed speaker turns",
    "channel": "taken from the participant's own channel",
    "declared": "declared to be the participant's alone, which was not checked",
    "monologue": "taken whole, as a post or monologue with no sign of a second speaker",
}


def selection_sentences(corpora: Sequence[Features]) -> Iterator[str]:
    """What was really done, for the methods text and the checklist."""
    for source, what in _SOURCES.items():
        bases = Counter(basis for features in corpora for basis in _bases(features, source))
        ways = [f"{_BASES[basis]} ({counted(n, 'recording')})" for basis, n in bases.most_common()]
        if ways:
            yield f"{what} was {', or '.join(ways)}."
    unknown = sum(c.speakers.query("role == 'unknown'").recording.nunique() for c in corpora)
    if unknown:
        yield f"Passages with no known speaker were left out of {counted(unknown, 'recording')}."


def _bases(features: Features, source: InputType) -> pd.Series:
    quality = features.quality
    return quality.participant_by[quality.kind == features.first_kind_from(source)].dropna()


def speakers_table(features: Features) -> Table:
    rows = []
    speakers = features.speakers.astype(object).where(pd.notna, None)
    for recording, group in speakers.groupby("recording", sort=False):
        totals = [SpeakerTotal(*row) for row in group.drop(columns="recording").to_numpy()]
        numbers: dict[str, int] = {}
        for total, part in zip(totals, shares_of(totals), strict=True):
            name = total.speaker or "No label"
            if total.speaker and not is_anonymous(name):
                name = f"Name {numbers.setdefault(name, len(numbers) + 1)}"
            fate = "Kept" if total.role == "participant" else "Left out"
            amounts = total.words, part.words, total.seconds, part.seconds
            rows.append([recording, name, total.role, fate, *amounts])
    return Table(
        f"data-{features.name}-speakers",
        "Who speaks",
        "Each speaker's share of a recording's words and of the time in its turns. Unknown: a "
        "missing or misspelt label, or a line that two people share. Personal names are hidden "
        "here, and `evimood check` shows them.",
        [
            *map(text, ("Recording", "Speaker", "Role", "Features")),
            *(count("Words"), share("Words"), Column("Time, s", 1), share("Time")),
        ],
        rows,
    )
