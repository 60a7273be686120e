"""Every verdict that the report gives for one order, tested and corrected as one family."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from evimood.evaluation.sequential.results import CHANCE, Comparison, Measure
from evimood.evaluation.sequential.signal import signal_within_domains
from evimood.statistics.metrics import balancing_weights
from evimood.statistics.significance import (
    ALPHA,
    FEWEST_FOR_VERDICT,
    holm,
    paired_p_values,
    verdict_of,
)

_TIED = 0.0005  # forgetting that differs by less is the same as the report prints it


class _Contrast(NamedTuple):
    method: str
    reference: str
    domain: str | None = None
    measure: Measure = "balanced_accuracy"


class Verdicts:
    def __init__(
        self,
        predictions: pd.DataFrame,
        domains: Sequence[str],
        challengers: Sequence[str] = (),
        unranked: Collection[str] = (),
    ) -> None:
        """`predictions` are an order's, in which every method has the same rows in the same order.

        `challengers` are compared with UDIL-DD, as `evimood` is. `unranked` methods take no part
        in the ranking by forgetting.
        """
        self._domains, self._challengers, self._unranked = list(domains), challengers, unranked
        last = predictions[predictions.stage == len(domains)]
        stage_learned = predictions.domain.map({name: n for n, name in enumerate(domains, 1)})
        self._visits = last[last.method == "evimood"].reset_index(drop=True)
        self._final = _by_method(last)
        self._just_learned = _by_method(predictions[predictions.stage == stage_learned])
        self._is_earlier = self._visits.domain != domains[-1]
        self.signal_p, self.domain_signal_p = signal_within_domains(self._visits, self._final)
        self.corrected_signal_p = _across_methods(self.signal_p)

    def subjects(self, domains: Collection[str]) -> int:
        """Those that any seed held out."""
        visits = self._visits[self._visits.domain.isin(domains)]
        return len(visits.drop_duplicates(["domain", "subject"]))

    @cached_property
    def learned_earlier(self) -> list[str]:
        """The methods whose calls followed the labels of the earlier domains, when those were new.

        Any other has nothing to forget.
        """
        if self.subjects(self._domains[:-1]) < FEWEST_FOR_VERDICT:
            return []
        calls = (self._just_learned[self._is_earlier] > 0.5).astype(float)
        p_values, _ = signal_within_domains(self._visits[self._is_earlier], calls)
        return [method for method, p in _across_methods(p_values).items() if p <= ALPHA]

    @property
    def forgets_least(self) -> list[str]:
        """Several if they tie."""
        least = min(self._forgetting.values(), default=0)
        return [method for method, lost in self._forgetting.items() if lost < least + _TIED]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        contrasts = list(self._contrasts())
        gains = np.column_stack([self._gains(contrast) for contrast in contrasts])
        subjects = self._visits.groupby(["domain", "subject"]).ngroup().to_numpy()
        p_values = dict(zip(contrasts, paired_p_values(gains, subjects).tolist(), strict=True))
        corrected = holm(p_values)
        return [
            self._comparison(contrast, gain, p_values[contrast], corrected[contrast])
            for contrast, gain in zip(contrasts, gains.sum(axis=0).tolist(), strict=True)
        ]

    def _contrasts(self) -> Iterator[_Contrast]:
        yield _Contrast("evimood", CHANCE)
        yield from (_Contrast("evimood", m) for m in ("udil-dd", "pooled") if m in self._final)
        yield from (_Contrast(method, "udil-dd") for method in self._challengers)
        if len(self._domains) > 1:
            yield from (_Contrast("evimood", CHANCE, domain) for domain in self._domains)
        # The results pick the method that forgets least, so every pair counts in the family.
        for less, more in combinations(self._forgetting, 2):
            yield _Contrast(less, more, measure="forgetting")

    def _comparison(
        self, contrast: _Contrast, gain: float, p: float, corrected_p: float
    ) -> Comparison:
        subjects = self.subjects(self._domains_of(contrast))
        # "Is worse than" says that the other one beats it, so that one needs signal too.
        ahead = contrast.method if gain >= 0 else contrast.reference
        verdict = verdict_of(abs(gain), corrected_p, subjects, self._has_signal(ahead, contrast))
        return Comparison(
            **contrast._asdict(),
            subjects=subjects,
            gain=gain,
            p=p,
            corrected_p=corrected_p,
            verdict="worse" if verdict == "better" and gain < 0 else verdict,
        )

    def _has_signal(self, method: str, contrast: _Contrast) -> bool:
        """A domain's own verdict also needs signal in that domain."""
        if method == CHANCE or self.corrected_signal_p[method] > ALPHA:
            return False
        by_domain = holm(self.domain_signal_p[method].to_dict())
        return contrast.domain is None or by_domain[contrast.domain] <= ALPHA

    def _domains_of(self, contrast: _Contrast) -> list[str]:
        if contrast.domain:
            return [contrast.domain]
        return self._domains[:-1] if contrast.measure == "forgetting" else self._domains

    def _gains(self, contrast: _Contrast) -> np.ndarray:
        """For each visit. They add up to the gain, which is a mean over domains."""
        domains = self._domains_of(contrast)
        is_counted = self._visits.domain.isin(domains).to_numpy()
        ours, theirs = (self._merit(method, contrast.measure) for method in contrast[:2])
        return (ours - theirs) * is_counted / len(domains)

    def _merit(self, method: str, measure: Measure) -> np.ndarray:
        """Each visit's part of its domain's balanced accuracy, or of the change in that."""
        if method == CHANCE:
            return self._weights / 2
        labels = self._visits.label.to_numpy()
        final, just_learned = (
            self._weights * ((answers[method].to_numpy() > 0.5) == labels)
            for answers in (self._final, self._just_learned)
        )
        return final - just_learned if measure == "forgetting" else final

    @cached_property
    def _weights(self) -> np.ndarray:
        by_domain = self._visits.groupby("domain").label
        return by_domain.transform(lambda labels: balancing_weights(labels.to_numpy())).to_numpy()

    @cached_property
    def _forgetting(self) -> dict[str, float]:
        """Of the ranked methods, least first."""
        lost = {
            method: -self._merit(method, "forgetting").sum() / (len(self._domains) - 1)
            for method in self.learned_earlier
            if method not in self._unranked
        }
        return dict(sorted(lost.items(), key=lambda item: round(item[1], 9)))


def _by_method(rows: pd.DataFrame) -> pd.DataFrame:
    groups = rows.groupby("method", sort=False).probability
    return pd.DataFrame({method: values.to_numpy() for method, values in groups})


def _across_methods(p_values: pd.Series) -> dict[str, float]:
    """`majority` gives a whole domain one answer, so it cannot have signal and costs no power."""
    return {"majority": 1.0} | holm(p_values.drop("majority", errors="ignore").to_dict())
