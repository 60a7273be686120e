"""The recordings that were not plainly extracted, each with its cause and its remedy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from evimood.extractors.reasons import causes_and_remedies
from evimood.media.participant import NAMES_FOLLOW

# The gravest first. "doubtful" is `ok` with a warning.
STATES = ("failed", "empty", "doubtful", "filtered", "absent")
TROUBLED = STATES[:3]
_MOST_EXAMPLES = 3


@dataclass(frozen=True)
class Finding:
    recording: str
    kinds: tuple[str, ...]
    state: str
    cause: str
    remedy: str


def findings_of(rows: Iterable[Sequence[str]]) -> list[Finding]:
    """From the recording, kind, status and reason of each row that has a reason."""
    kinds = defaultdict(list)
    for recording, kind, status, reason in rows:
        # People's names stay out of a page that may be handed on.
        for cause, remedy in causes_and_remedies(status, reason.partition(NAMES_FOLLOW)[0]):
            kinds[recording, "doubtful" if status == "ok" else status, cause, remedy].append(kind)
    findings = [
        Finding(recording, tuple(dict.fromkeys(of_finding)), state, cause, remedy)
        for (recording, state, cause, remedy), of_finding in kinds.items()
    ]
    return sorted(findings, key=lambda finding: STATES.index(finding.state))


def trouble_counts(findings: Sequence[Finding]) -> dict[str, int]:
    """Of recordings, each under its gravest state."""
    gravest = {finding.recording: finding.state for finding in reversed(findings)}
    counts = Counter(gravest.values())
    return {state: counts[state] for state in TROUBLED if counts[state]}


def examples(findings: Sequence[Finding]) -> Iterator[str]:
    """A few, with different remedies. Each state has its turn before any has a second."""
    alike = defaultdict(list)
    for finding in findings:
        if finding.state in TROUBLED:
            alike[finding.state, finding.remedy].append(finding)
    keys = list(alike)
    turns = {key: sum(other[0] == key[0] for other in keys[:n]) for n, key in enumerate(keys)}
    chosen = sorted(keys, key=turns.__getitem__)[:_MOST_EXAMPLES]
    for first, *others in (alike[key] for key in keys if key in chosen):
        more = len({finding.recording for finding in others} - {first.recording})
        similar = f", and {more:,} more like it" * bool(more)
        yield f"{first.recording} ({first.state}{similar}): {first.cause}. {first.remedy}."
