"""Whether uncertainty is higher on a domain that was never learned: the paper's Tables 3 and 4."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.protocol import Order
from evimood.evaluation.sequential.results import Novelty, UnseenResults
from evimood.evaluation.sequential.runs import SequentialRun
from evimood.statistics.bootstrap import resampled, with_intervals
from evimood.statistics.metrics import Metrics, ranking_metrics

_LENGTH_BINS = 10


class Unseen:
    """The held-out visits of the learned domains, against those of one more."""

    def __init__(self, learned: Order, domain: Domain) -> None:
        self.learned, self.domain = learned, domain

    @property
    def runs(self) -> list[SequentialRun]:
        return [run for by_seed in self._by_method.values() for run in by_seed]

    def results(self) -> UnseenResults:
        domains = [*self.learned.domains, self.domain]
        tested = [
            (d, d.dataset[d.is_held_out(r.seed)]) for r in self.learned.rounds for d in domains
        ]
        is_unseen = np.concatenate([np.full(len(test), d is self.domain) for d, test in tested])
        lengths = np.concatenate([test.lengths for _, test in tested])
        subjects = np.array(
            [f"{d.name}/{subject}" for d, test in tested for subject in test.subjects]
        )
        matching = _length_matching(lengths, is_unseen)

        def novelty(values: np.ndarray) -> Novelty:
            def statistics(weights: np.ndarray) -> Metrics:
                matched = ranking_metrics(is_unseen, values, weights * matching)["auroc"]
                return ranking_metrics(is_unseen, values, weights) | {"matched_auroc": matched}

            seen, unseen = (
                (float(side.mean()), float(side.std()))
                for side in (values[~is_unseen], values[is_unseen])
            )
            return Novelty(
                **with_intervals(resampled(statistics, subjects)), seen=seen, unseen=unseen
            )

        methods = {
            method: novelty(
                np.concatenate(
                    [by_stage[-1] for run in runs for by_stage in run.outputs("uncertainty")]
                )
            )
            for method, runs in self._by_method.items()
        }
        if lengths.any():
            methods["length"] = novelty(_length_surprise(lengths, is_unseen))
        return UnseenResults(learned=self.learned.names, unseen=self.domain.name, methods=methods)

    @cached_property
    def _by_method(self) -> dict[str, list[SequentialRun]]:
        runs = defaultdict(list)
        for round_, tuned in zip(self.learned.rounds, self.learned.tuned, strict=True):
            asked = [*round_.test, self.domain.dataset[self.domain.is_held_out(round_.seed)]]
            for name, method in tuned.items():
                runs[name].append(round_.run(method, round_.train, asked))
        return runs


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
