"""What only a recording's other files can say about one kind's result."""

from collections.abc import Mapping
from dataclasses import replace

from evimood.corpora.manifest import Recording
from evimood.corpora.speech import Speech
from evimood.extraction.running import Result
from evimood.extractors import reasons
from evimood.extractors.base import InputType
from evimood.media.probing import stated_seconds

_LEAST_COVERED = 0.9


def with_caveats(
    results: Mapping[str, Result],
    inputs: Mapping[str, InputType],
    recording: Recording,
    speech: Speech,
) -> dict[str, Result]:
    """Of one recording, by kind. A stored result knows only its input."""
    noted = dict(results)
    first_kinds = {inputs[kind]: kind for kind in reversed(noted)}
    if spoken := first_kinds.get("words") or first_kinds.get("audio"):
        noted[spoken] = with_warning(results[spoken], speech.warning)
    if voiced := first_kinds.get("audio") or first_kinds.get("words"):
        noted[voiced] = with_warning(noted[voiced], speech.voice_warning)
    if (imported := first_kinds.get("openface")) and (sound := recording.sound):
        heard = first_kinds.get("audio")
        seconds = results[heard].outcome.seconds if heard else None
        if seconds is None and sound.member is None and recording.openface:
            seconds = stated_seconds(sound)
        noted[imported] = _with_coverage(results[imported], seconds)
    return noted


def with_warning(result: Result, warning: str | None) -> Result:
    if not warning or result.outcome.status not in {"ok", "empty"}:
        return result
    reason = "; ".join(filter(None, [result.outcome.reason, warning]))
    return replace(result, outcome=replace(result.outcome, reason=reason))


def _with_coverage(result: Result, seconds: float | None) -> Result:
    outcome = result.outcome
    if not (seconds and outcome.seconds) or outcome.seconds >= _LEAST_COVERED * seconds:
        return result
    covered = outcome.seconds / seconds
    share_tracked = covered * (outcome.share_tracked or 0)
    return with_warning(
        replace(result, outcome=replace(outcome, seconds=seconds, share_tracked=share_tracked)),
        reasons.PARTLY_COVERED(share=covered, seconds=seconds),
    )
