"""Which experiments a corpus can serve. Each answer is a phrase that says why not, or None."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evimood.corpora.manifest import Corpus
from evimood.settings.sequential import SequentialSettings
from evimood.settings.severity import SeveritySettings

_FEWEST_TO_TRAIN = 8


class Member(NamedTuple):
    """One visit, as far as eligibility goes."""

    subject: str
    outcome: float
    split: str | None


def severity_obstacle(corpora: Sequence[Corpus], settings: SeveritySettings) -> str | None:
    """Of one corpus, or of one to train on and one to test on."""
    if not set(settings.chosen_kinds(corpora[0].kinds)) & set(corpora[-1].kinds):
        return "gives none of severity.modalities" + " that both have" * (len(corpora) > 1)
    outcome = "score" if all(corpus.subjects("score") for corpus in corpora) else "label"
    if outcome == "score" and len({own.scale and own.scale.title for own in corpora}) > 1:
        return "is scored on another scale than the corpus to train on"
    if not all(corpus.subjects(outcome) for corpus in corpora):
        return "has no scores and no labels"
    members = [
        Member(r.subject, value, r.split if len(corpora) == 1 else side)
        for corpus, side in zip(corpora, ("train", "test"), strict=False)
        for r in corpus.recordings
        if (value := getattr(r, outcome)) is not None
    ]
    return too_few_scores(members, settings)


def sequential_obstacle(corpus: Corpus, settings: SequentialSettings) -> str | None:
    if not set(corpus.kinds) & set(settings.modalities):
        return f"has no {' or '.join(settings.modalities)}"
    members = [
        Member(r.subject, r.label, r.split) for r in corpus.recordings if r.label is not None
    ]
    return too_few_labels(members) if members else "has no labels, and no scale with a cut-off"


def held_out_split(splits: Iterable[object]) -> str | None:
    """Of a corpus's own splits, the one to test on. None if they give no train and test sides."""
    names = set(splits) & {"train", "dev", "test"}
    return None if len(names) < 2 else "test" if "test" in names else "dev"


def too_few_scores(members: list[Member], settings: SeveritySettings) -> str | None:
    if not members:
        return "has no usable visit with a score"
    held_out = held_out_split(member.split for member in members)
    training = {member.subject for member in members if not held_out or member.split != held_out}
    needed = max(_FEWEST_TO_TRAIN, settings.inner_folds)
    if not held_out:
        needed = max(settings.folds, -(-needed * settings.folds // (settings.folds - 1)))
    if len({member.outcome for member in members}) < 2:
        return "has the same outcome for everyone"
    if len(training) < needed:
        return f"has {len(training)} scored subjects to train on, and needs {needed}"
    return None


def too_few_labels(members: list[Member]) -> str | None:
    if not members:
        return "has no usable visit with a label"
    held_out = held_out_split(member.split for member in members)
    for label in (0, 1):
        own = [member for member in members if member.outcome == label]
        if held_out and len({member.split == held_out for member in own}) < 2:
            return f"lacks label {label} on one side of its split"
        if len({member.subject for member in own}) < 2:
            return f"has fewer than 2 subjects with label {label}"
    return None
