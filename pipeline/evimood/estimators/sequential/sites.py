"""The method `evimood`: the sites' contributions, each weighted by how near a visit is to it.

A contribution is never changed once added, and their order plays no part.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from evimood.datasets.domains import DomainDataset
from evimood.estimators.conventions import Options, checked_settings
from evimood.estimators.model_files import Tensors
from evimood.estimators.sequential.base import MembershipScores, Outputs, SequentialClassifier
from evimood.estimators.sequential.contribution import Contribution, contribute
from evimood.estimators.sequential.inputs import LabelledRows, is_too_small
from evimood.settings.sequential import ProtectionSettings, SequentialSettings

_TEMPERATURE = 0.1  # in usual squared distances: sites nearer each other than this share a visit
_FAR = 1e3


@dataclass(frozen=True)
class Sites:
    blocks: list[slice]
    protection: ProtectionSettings | None
    trials: int
    contributions: tuple[Contribution, ...] = ()

    def with_site(self, domain: LabelledRows) -> Sites:
        """A site with too few subjects in a class adds nothing."""
        if self.protection and is_too_small(domain, self.protection):
            return self
        separation = self.protection.separation if self.protection else np.inf
        added = contribute(domain, self.blocks, separation, self.trials)
        return replace(self, contributions=(*self.contributions, added))

    def predict(self, domain: LabelledRows) -> Outputs:
        """The uncertainty is near a half for a usual visit, and nears 1 far from every site."""
        if not self.contributions:
            return Outputs(np.zeros(len(domain)), np.ones(len(domain)))
        distances = np.array(
            [site.distances(domain.rows, self.blocks) for site in self.contributions]
        )
        spreads = np.full((len(distances), 1, len(self.blocks)), np.nan)
        for row, site in zip(spreads, self.contributions, strict=True):
            row[0, : len(site.spread)] = site.spread.clip(1e-12)
        usual = _known_mean(spreads, axis=0)
        site_weights = softmax(-_known_mean(distances / usual, axis=2) / _TEMPERATURE, axis=0)
        votes = np.array([site.log_odds(domain.rows, self.blocks) for site in self.contributions])
        novelty = _known_mean(distances / spreads, axis=2).min(axis=0)
        # Far from every site no vote has been tested, so the odds move toward even.
        log_odds = (site_weights * votes).sum(axis=0) / np.maximum(1, novelty / 2) ** 2
        return Outputs(log_odds, novelty / (1 + novelty))

    def membership_scores(self, domain: LabelledRows, before: Sites | None) -> MembershipScores:
        new = self.contributions[len(before.contributions) :] if before else self.contributions
        log_odds, uncertainty = replace(self, contributions=new).predict(domain)
        return MembershipScores(log_odds, -uncertainty)


class EvimoodClassifier(SequentialClassifier):
    """The method `evimood`: each site adds a ridge classifier and a centre, both with noise.

    `protection` takes any keys of `sequential.protection` in params.yaml, and `trials` is the
    number of penalties that a site chooses among.
    """

    sites_: Sites

    def __init__(
        self, protection: Options = None, trials: int = 4, is_protected: bool = True
    ) -> None:
        self.protection, self.trials, self.is_protected = protection, trials, is_protected

    def membership_scores(
        self, domain: DomainDataset, before: Self | None = None
    ) -> MembershipScores:
        return self.sites_.membership_scores(
            self.layout_.apply(domain), before.sites_ if before else None
        )

    def tensors(self) -> Tensors:
        numbered = enumerate(map(vars, self.sites_.contributions))
        return {f"{n}.{name}": array for n, arrays in numbered for name, array in arrays.items()}

    def restore(self, tensors: Tensors) -> None:
        names = [field.name for field in fields(Contribution)]
        contributions = (
            Contribution(*(tensors[f"{number}.{name}"] for name in names))
            for number in range(len(tensors) // len(names))
        )
        self.sites_ = replace(self.sites_, contributions=tuple(contributions))

    def _reset(self) -> None:
        settings = checked_settings(
            SequentialSettings, protection=self.protection, trials=self.trials
        )
        protection = settings.protection if self.is_protected else None
        self.sites_ = Sites(self.layout_.blocks, protection, self.trials)

    def _learn(self, domain: DomainDataset) -> None:
        widened = replace(self.sites_, blocks=self.layout_.blocks)
        self.sites_ = widened.with_site(self.layout_.apply(domain))

    def _outputs(self, domain: DomainDataset) -> Outputs:
        return self.sites_.predict(self.layout_.apply(domain))


def _known_mean(values: np.ndarray, axis: int) -> np.ndarray:
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    return np.where(counts > 0, np.nansum(values, axis=axis) / np.maximum(counts, 1), _FAR)
