"""Whether uncertainty is higher on a domain that was never learned: the paper's Tables 3 and 4."""

from functools import cached_property
from typing import Any

import numpy as np

from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.passages import Passage
from evimood.evaluation.sequential.protocol import Order
from evimood.statistics.bootstrap import resampled, with_intervals
from evimood.statistics.metrics import Metrics, ranking_metrics

_LENGTH_BINS = 10


class Unseen:
    """The held-out visits of the learned domains, against those of one more."""

    def __init__(self, learned: Order, domain: Domain) -> None:
        self.learned, self.domain = learned, domain

    @cached_property
    def _by_method(self) -> dict[str, list[Passage]]:
        found: dict[str, list[Passage]] = {}
        for own, tuned in zip(self.learned.rounds, self.learned.tuned, strict=True):
            asked = [sample[held] for sample, held in zip(own.samples, own.held_out, strict=True)]
            asked.append(self.domain.sample(own.layout)[self.domain.is_held_out(own.seed)])
            for name, method in tuned.items():
                found.setdefault(name, []).append(own.passage(method, asked))
        return found

    @property
    def passages(self) -> list[Passage]:
        return [passage for own in self._by_method.values() for passage in own]

    def summary(self) -> dict[str, Any]:
        domains = [*self.learned.domains, self.domain]
        parts = [(d, d.is_held_out(own.seed)) for own in self.learned.rounds for d in domains]
        is_unseen = np.concatenate([np.full(held.sum(), d is self.domain) for d, held in parts])
        lengths = np.concatenate([d.lengths[held] for d, held in parts])
        subjects = np.concatenate([d.name + "/" + d.visits.subject[held] for d, held in parts])
        matching = _length_matching(lengths, is_unseen)

        def figures(values: np.ndarray) -> dict[str, Any]:
            def statistics(weights: np.ndarray) -> Metrics:
                matched = ranking_metrics(is_unseen, values, weights * matching)["auroc"]
                return ranking_metrics(is_unseen, values, weights) | {"matched_auroc": matched}

            sides = {"seen": values[~is_unseen], "unseen": values[is_unseen]}
            moments = {name: [float(own.mean()), float(own.std())] for name, own in sides.items()}
            return with_intervals(resampled(statistics, subjects.astype(str))) | moments

        methods = {
            method: figures(np.concatenate([a[-1] for p in own for a in p.answers("uncertainty")]))
            for method, own in self._by_method.items()
        }
        if lengths.any():
            methods["length"] = figures(_length_surprise(lengths, is_unseen))
        return {"learned": self.learned.names, "unseen": self.domain.name, "methods": methods}


def _length_matching(lengths: np.ndarray, is_unseen: np.ndarray) -> np.ndarray:
    """Weights under which both sides have the same spread of lengths."""
    bins = np.digitize(lengths, np.quantile(lengths, np.arange(1, _LENGTH_BINS) / _LENGTH_BINS))
    counts = np.array(
        [np.bincount(bins[side], minlength=_LENGTH_BINS) for side in (~is_unseen, is_unseen)]
    )
    return counts.min(axis=0)[bins] / counts[is_unseen.astype(int), bins]


def _length_surprise(lengths: np.ndarray, is_unseen: np.ndarray) -> np.ndarray:
    """The baseline: how far a text's length is from the seen domains' median, as a log ratio."""
    return np.abs(np.log1p(lengths) - np.log1p(np.median(lengths[~is_unseen])))
