"""Which experiments a corpus can serve. Each answer is a phrase that says why not, or None."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from evimood.corpora.manifest import Corpus
from evimood.datasets.splits import held_out_split
from evimood.settings.sequential import SequentialSettings
from evimood.settings.severity import SeveritySettings

if TYPE_CHECKING:  # it loads pandas, and the scan of an unchanged study must be quick
    from evimood.datasets.visits import VisitDataset

_FEWEST_TO_TRAIN = 8


class NotRunError(Exception):
    """Too little is left of a corpus after extraction. The report gives the reason."""


class Visit(NamedTuple):
    """As far as eligibility goes."""

    subject: str
    outcome: float
    split: str | None


def outcomes_of(visits: VisitDataset, split: str | None = None) -> list[Visit]:
    splits = [split] * len(visits) if split else visits.table.split
    return list(map(Visit, visits.groups, visits.y, splits, strict=True))


def severity_obstacle(corpora: Sequence[Corpus], settings: SeveritySettings) -> str | None:
    """Of one corpus, or of one to train on and one to test on."""
    if not set(settings.chosen_kinds(corpora[0].kinds)) & set(corpora[-1].kinds):
        return "gives none of severity.modalities" + " that both have" * (len(corpora) > 1)
    outcome = "score" if all(corpus.subjects("score") for corpus in corpora) else "label"
    if outcome == "score" and len({c.scale and c.scale.title for c in corpora}) > 1:
        return "is scored on another scale than the corpus to train on"
    if not all(corpus.subjects(outcome) for corpus in corpora):
        return "has no scores and no labels"
    visits = [
        Visit(r.subject, value, r.split if len(corpora) == 1 else side)
        for corpus, side in zip(corpora, ("train", "test"), strict=False)
        for r in corpus.recordings
        if (value := getattr(r, outcome)) is not None
    ]
    return too_few_scores(visits, settings)


def sequential_obstacle(corpus: Corpus, settings: SequentialSettings) -> str | None:
    if not set(corpus.kinds) & set(settings.modalities):
        return f"has no {' or '.join(settings.modalities)}"
    visits = [Visit(r.subject, r.label, r.split) for r in corpus.recordings if r.label is not None]
    return too_few_labels(visits) if visits else "has no labels, and no scale with a cut-off"


def too_few_scores(visits: list[Visit], settings: SeveritySettings) -> str | None:
    if not visits:
        return "has no usable visit with a score"
    held_out = held_out_split(visit.split for visit in visits)
    training = {visit.subject for visit in visits if not held_out or visit.split != held_out}
    needed = max(_FEWEST_TO_TRAIN, settings.inner_folds)
    if not held_out:
        needed = max(settings.folds, -(-needed * settings.folds // (settings.folds - 1)))
    if len({visit.outcome for visit in visits}) < 2:
        return "has the same outcome for everyone"
    if len(training) < needed:
        return f"has {len(training)} scored subjects to train on, and needs {needed}"
    return None


def too_few_labels(visits: list[Visit]) -> str | None:
    if not visits:
        return "has no usable visit with a label"
    held_out = held_out_split(visit.split for visit in visits)
    for label in (0, 1):
        with_label = [visit for visit in visits if visit.outcome == label]
        if held_out and len({visit.split == held_out for visit in with_label}) < 2:
            return f"lacks label {label} on one side of its split"
        if len({visit.subject for visit in with_label}) < 2:
            return f"has fewer than 2 subjects with label {label}"
    return None
