"""Who speaks in each recording, and how the participant was told from the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from evimood.extraction.published import Features
from evimood.extractors.base import InputType
from evimood.media.participant import SpeakerTotal, shares_of
from evimood.media.transcripts.names import is_anonymous
from evimood.reporting.blocks import Column, Table, count, share, text
from evimood.reporting.corpus_description import noun_of
from evimood.reporting.wording import counted, listed

_SOURCES: dict[InputType, str] = {"audio": "Speech", "words": "Text"}
_BASES = {
    "labels": "selected by the speakers' labels",
    "turns": "selected by timed speaker turns",
    "diarization": "selected by automatic speaker diarisation",
    "channel": "taken from the participant's own channel",
    "declared": "declared to be the participant's alone",
    "monologue": "taken whole, as a post or monologue with no sign of a second speaker",
}


def selection_sentences(corpora: Sequence[Features]) -> Iterator[str]:
    """What was really done, for the methods text and the checklist."""
    for source, what in _SOURCES.items():
        bases: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for features in corpora:
            for basis, n in _bases(features, source).value_counts().items():
                bases[basis][noun_of(features.manifest)] += n
        commonest = sorted(bases, key=lambda basis: -bases[basis].total())
        ways = [f"{_BASES[basis]} ({_amounts(bases[basis])})" for basis in commonest]
        if ways:
            yield f"{what} was {', or '.join(ways)}."
    unknown: Counter[str] = Counter()
    for features in corpora:
        if n := features.speakers.query("role == 'unknown'").recording.nunique():
            unknown[noun_of(features.manifest)] += n
    if unknown:
        yield f"Passages with no known speaker were left out of {_amounts(unknown)}."


def _amounts(by_noun: Counter[str]) -> str:
    return listed(counted(n, noun) for noun, n in by_noun.items())


def _bases(features: Features, source: InputType) -> pd.Series:
    quality = features.quality
    return quality.participant_by[quality.kind == features.first_kind_from(source)].dropna()


def speakers_table(features: Features) -> Table:
    rows, noun = [], noun_of(features.manifest)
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
        f"Each speaker's share of a {noun}'s words and of the time in its turns. Unknown: a "
        "missing or misspelt label, speech that two people share, or a voice with no known role. "
        "Personal names are hidden here, and `evimood check` shows them.",
        [
            *map(text, (noun.title(), "Speaker", "Role", "Features")),
            *(count("Words"), share("Words"), Column("Time, s", 1), share("Time")),
        ],
        rows,
    )
