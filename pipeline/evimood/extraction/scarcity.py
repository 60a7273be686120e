"""Warnings on results that hold too little of the participant to be plainly ok.

Nothing is left out for it: some corpora are made of one-second answers.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from evimood.corpora.manifest import Recording
from evimood.extraction.caveats import with_warning
from evimood.extraction.running import Result
from evimood.extractors import reasons
from evimood.extractors.entries import Outcome
from evimood.extractors.modality import Modality

_LEAST_SECONDS = 1.0  # a word or two, and five steps of a model's clock
_LEAST_SHARE_TRACKED = 0.25  # a call that shows whoever speaks has the participant in about half

Key = tuple[str, str]  # a recording and a kind


def with_scarcity(
    results: Mapping[Key, Result],
    recordings: Sequence[Recording],
    modalities: Mapping[str, Modality],
) -> dict[Key, Result]:
    """`predict` adds up the recordings of a visit, so its limit applies to their total."""
    visits = defaultdict(list)
    for recording in recordings:
        visits[recording.subject, recording.visit].append(recording.recording)
    noted = dict(results)
    for kind, modality in modalities.items():
        for names in visits.values():
            keys = [(name, kind) for name in names if (name, kind) in results]
            outcomes = {k: results[k].outcome for k in keys if results[k].outcome.status == "ok"}
            total = sum(_amount(outcome, modality) for outcome in outcomes.values())
            for key, outcome in outcomes.items():
                for warning in _warnings(outcome, total, modality):
                    if warning not in (outcome.reason or ""):  # a colleague's folder may have it
                        noted[key] = with_warning(noted[key], warning)
    return noted


def _warnings(outcome: Outcome, total: float, modality: Modality) -> Iterator[str]:
    if outcome.share_tracked is not None and outcome.share_tracked < _LEAST_SHARE_TRACKED:
        yield reasons.RARELY_SEEN(percent=_rounded_down(100 * outcome.share_tracked))
    amount, least = _amount(outcome, modality), modality.least_amount
    of_what = {"unit": modality.unit, "noun": modality.noun}
    if total < least:
        yield reasons.SCARCE_IN_VISIT(amount=_rounded_down(total), least=least, **of_what)
    elif modality.is_timed and amount < min(least, _LEAST_SECONDS):
        yield reasons.SCARCE(amount=_rounded_down(amount), **of_what)


def _amount(outcome: Outcome, modality: Modality) -> float:
    """NaN if it was not measured, which is under no limit."""
    if not modality.is_timed:
        return outcome.rows
    return math.nan if outcome.seconds_kept is None else outcome.seconds_kept


def _rounded_down(value: float) -> float:
    """To two significant figures, so that 1.499 is not shown as the 1.5 that it falls short of."""
    if value <= 0:
        return 0
    scale = 10.0 ** (1 - math.floor(math.log10(value)))
    return math.floor(value * scale + 1e-6) / scale
