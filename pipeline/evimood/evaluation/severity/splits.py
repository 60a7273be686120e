"""Who is trained on and who is held out. Every method meets the same splits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evimood.datasets.splits import held_out_split, subject_folds
from evimood.datasets.visits import VisitDataset
from evimood.settings.severity import SeveritySettings


@dataclass(frozen=True)
class Split:
    """Nothing is fitted on `test`, and no subject is on both sides."""

    seed: int
    repeat: int
    fold: int
    train: VisitDataset
    test: VisitDataset


def subject_splits(visits: VisitDataset, settings: SeveritySettings) -> Iterator[Split]:
    """For each seed: the corpus's own split if it has one, and otherwise cross-validation."""
    if name := held_out_split(visits.table.split):
        held_out = {(0, 0): (visits.table.split == name).to_numpy(bool)}
    else:
        held_out = dict(_cross_validation(visits, settings))
    for seed in settings.seeds:
        for (repeat, fold), is_held_out in held_out.items():
            yield Split(seed, repeat, fold, visits[~is_held_out], visits[is_held_out])


def _cross_validation(
    visits: VisitDataset, settings: SeveritySettings
) -> Iterator[tuple[tuple[int, int], np.ndarray]]:
    for repeat in range(settings.repeats):
        folds = subject_folds(visits.groups, visits.y, settings.folds, repeat)
        yield from (((repeat, fold), folds == fold) for fold in range(settings.folds))
