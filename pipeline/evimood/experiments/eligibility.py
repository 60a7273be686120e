"""Which experiments a corpus can serve. Each answer is a phrase that says why not, or None."""

from collections.abc import Iterable
from typing import NamedTuple

from evimood.corpora.manifest import Corpus
from evimood.settings.severity import SeveritySettings

_FEWEST_TO_TRAIN = 8


class Member(NamedTuple):
    """One visit, as far as eligibility goes."""

    subject: str
    outcome: float
    split: str | None


def severity_obstacle(corpus: Corpus, settings: SeveritySettings) -> str | None:
    if not set(corpus.kinds) & set(settings.modalities):
        return "gives none of severity.modalities"
    members = [
        Member(r.subject, r.score, r.split) for r in corpus.recordings if r.score is not None
    ]
    return too_few_scores(members, settings)


def sequential_obstacle(corpus: Corpus) -> str | None:
    if "text" not in corpus.kinds:
        return "has no text"
    members = [
        Member(r.subject, r.label, r.split) for r in corpus.recordings if r.label is not None
    ]
    return too_few_labels(members)


def held_out_split(splits: Iterable[object]) -> str | None:
    """Of a corpus's own splits, the one to test on. None if they give no train and test sides."""
    names = set(splits) & {"train", "dev", "test"}
    return None if len(names) < 2 else "test" if "test" in names else "dev"


def too_few_scores(members: list[Member], settings: SeveritySettings) -> str | None:
    if not members:
        return "has no scores"
    held_out = held_out_split(member.split for member in members)
    training = {member.subject for member in members if not held_out or member.split != held_out}
    needed = max(_FEWEST_TO_TRAIN, settings.inner_folds)
    if not held_out:
        needed = max(settings.folds, -(-needed * settings.folds // (settings.folds - 1)))
    if len(training) < needed:
        return f"has {len(training)} scored subjects to train on, and needs {needed}"
    return None


def too_few_labels(members: list[Member]) -> str | None:
    if not members:
        return "has no labels, and no scale with a cut-off"
    held_out = held_out_split(member.split for member in members)
    for label in (0, 1):
        own = [member for member in members if member.outcome == label]
        if held_out and len({member.split == held_out for member in own}) < 2:
            return f"lacks label {label} on one side of its split"
        if len({member.subject for member in own}) < 2:
            return f"has fewer than 2 subjects with label {label}"
    return None
