"""From voices with roles to labelled turns, or to the reason why nothing can be kept."""

from collections import Counter

import pyarrow.parquet as pq

from evimood.corpora.problems import Problem
from evimood.extraction.running import Result
from evimood.extraction.speakers.roles import Assignment
from evimood.extractors import reasons
from evimood.media.participant import Basis, Dialogue, Role
from evimood.media.turns import Turn


def dialogue_of(assignment: Assignment) -> Dialogue:
    """A voice is labelled by its role, so that its turns can be corrected and given back."""
    diarization, counts = assignment.diarization, Counter[str]()
    pairs: list[tuple[Turn, Role]] = [
        (Turn("", start, end), "unknown") for start, end in diarization.unclear.tolist()
    ]
    for voice, role in zip(diarization.voices, assignment.roles, strict=True):
        counts[role] += 1
        if role == "unknown":
            label = f"SPEAKER_{counts[role]}"
        else:
            label = f"{role}_{counts[role]}" if role == "interviewer" and counts[role] > 1 else role
        pairs += [(Turn("", start, end, label), role) for start, end in voice.spans.tolist()]
    return _in_order(pairs, "diarization")


def channel_dialogue(result: Result) -> Dialogue:
    rows = pq.read_table(result.entry).to_pylist()
    roles: list[Role] = ["participant" if row["is_participant"] else "other" for row in rows]
    turns = [Turn("", r["time"], r["end"], role) for r, role in zip(rows, roles, strict=True)]
    return _in_order(list(zip(turns, roles, strict=True)), "channel")


def doubt_of(assignment: Assignment, is_loose: bool) -> Problem:
    """Of a recording with no participant."""
    voices, unknown = len(assignment.roles), assignment.roles.count("unknown")
    if not unknown:
        cause = "only an interviewer's voice was heard, or one that other subjects' recordings hold"
    elif voices == 1:
        cause = "one voice was heard, but it may be an interviewer's, or two that are alike"
    else:
        cause = f"{voices} voices were heard, and it is unknown which is the participant's"
    remedy = reasons.NAME_THE_VOICE if is_loose else reasons.SETTLE_THE_VOICE
    return Problem(f"{cause}. {remedy}", is_unknown_speaker=True)


def _in_order(pairs: list[tuple[Turn, Role]], basis: Basis) -> Dialogue:
    pairs = sorted(pairs, key=lambda pair: pair[0].start or 0)
    return Dialogue([turn for turn, _ in pairs], [role for _, role in pairs], basis)
