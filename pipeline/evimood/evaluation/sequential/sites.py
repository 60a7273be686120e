"""The method `evimood`: the sites' contributions, each heeded where a visit is near that site.

A contribution is never changed once added, and their order plays no part.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from evimood.evaluation.model_files import Tensors
from evimood.evaluation.sequential.contribution import Contribution, contribute
from evimood.evaluation.sequential.samples import Sample
from evimood.settings.sequential import ProtectionSettings

_TEMPERATURE = 0.1  # in usual squared distances: sites nearer each other than this share a say
_FAR = 1e3


@dataclass(frozen=True)
class Sites:
    blocks: list[slice]
    protection: ProtectionSettings | None
    trials: int
    contributions: tuple[Contribution, ...] = ()

    def learned(self, sample: Sample) -> "Sites":
        """A site with too few subjects in a class adds nothing."""
        if self.protection and sample.is_too_small_for(self.protection):
            return self
        separation = self.protection.separation if self.protection else np.inf
        added = contribute(sample, self.blocks, separation, self.trials)
        return replace(self, contributions=(*self.contributions, added))

    def predict(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The uncertainty is near a half for a usual visit, and nears 1 far from every site."""
        if not self.contributions:
            return np.zeros(len(sample)), np.ones(len(sample))
        distances = np.array(
            [own.distances(sample.rows, self.blocks) for own in self.contributions]
        )
        spreads = np.full((len(distances), 1, len(self.blocks)), np.nan)
        for row, own in zip(spreads, self.contributions, strict=True):
            row[0, : len(own.spread)] = own.spread.clip(1e-12)
        usual = _known_mean(spreads, axis=0)
        says = softmax(-_known_mean(distances / usual, axis=2) / _TEMPERATURE, axis=0)
        votes = np.array([own.log_odds(sample.rows, self.blocks) for own in self.contributions])
        novelty = _known_mean(distances / spreads, axis=2).min(axis=0)
        # Far from every site no vote has been tested, so the odds move toward even.
        return (says * votes).sum(axis=0) / np.maximum(1, novelty / 2) ** 2, novelty / (1 + novelty)

    def exposure(self, sample: Sample, before: "Sites | None") -> tuple[np.ndarray, np.ndarray]:
        new = self.contributions[len(before.contributions) :] if before else self.contributions
        log_odds, uncertainty = replace(self, contributions=new).predict(sample)
        return log_odds, -uncertainty

    def tensors(self) -> Tensors:
        numbered = enumerate(map(vars, self.contributions))
        return {
            f"{number}.{name}": array for number, own in numbered for name, array in own.items()
        }

    def restored(self, tensors: Tensors) -> "Sites":
        names = Contribution.__dataclass_fields__
        found = (
            Contribution(*(tensors[f"{number}.{name}"] for name in names))
            for number in range(len(tensors) // len(names))
        )
        return replace(self, contributions=tuple(found))


def _known_mean(values: np.ndarray, axis: int) -> np.ndarray:
    counts = np.count_nonzero(~np.isnan(values), axis=axis)
    return np.where(counts > 0, np.nansum(values, axis=axis) / np.maximum(counts, 1), _FAR)
