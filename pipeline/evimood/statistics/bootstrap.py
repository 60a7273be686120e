"""The bootstrap, which resamples people and not rows."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

RESAMPLES = 1000
SHIFT = ":shift"
_WEIGHTS_AT_ONCE = 2_000_000

# From weights of shape (resamples, rows) to each named statistic's value in each resample.
Statistics = Callable[[np.ndarray], Mapping[str, np.ndarray]]


class Estimate(NamedTuple):
    """A figure and the ends of its 95% interval. In JSON it is a list of the three."""

    value: float
    low: float
    high: float

    @property
    def has_bounds(self) -> bool:
        """One that is the same in every resample, as an AUROC of 1 is, is not thereby certain."""
        return self.high - self.low > 1e-12


def resampled(statistics: Statistics, subjects: np.ndarray, seed: int = 0) -> dict[str, np.ndarray]:
    """Each statistic on the data as it is, and then on each resample of the subjects.

    The same subjects and seed give the same resamples, so subtracting two results pairs them.
    """
    with np.errstate(invalid="ignore", divide="ignore"):  # a resample may lack a class
        parts = [statistics(weights) for weights in _weights(subjects, seed)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def with_interval(values: np.ndarray) -> Estimate | None:
    """From `resampled`: the statistic and its 95% percentile interval. None if it is undefined."""
    if not np.isfinite(values[0]):
        return None
    low, high = np.quantile(values[np.isfinite(values)], [0.025, 0.975]).tolist()
    return Estimate(float(values[0]), low, high)


def with_intervals(statistics: Mapping[str, np.ndarray]) -> dict[str, Estimate | None]:
    """A distance grows in nearly every resample, so its percentiles can lie wholly above it.

    Such a statistic comes with `NAME:shift`, how far each resample moved, which gives its interval.
    """
    figures = {name: with_interval(values) for name, values in statistics.items()}
    for name, figure in figures.items():
        if figure and (shifts := statistics.get(name + SHIFT)) is not None:
            reach, value = float(np.nanquantile(shifts, 0.95)), figure.value
            figures[name] = Estimate(value, max(value - reach, 0), min(value + reach, 1))
    return {name: figure for name, figure in figures.items() if not name.endswith(SHIFT)}


def share_with_interval(values: np.ndarray, subjects: int) -> Estimate | None:
    """A share of 0 or 1 is the same in every resample, so it gets Clopper and Pearson's bound."""
    reach = 0.025 ** (1 / subjects)
    unanimous = {0.0: Estimate(0.0, 0.0, 1 - reach), 1.0: Estimate(1.0, reach, 1.0)}
    return unanimous.get(values[0]) or with_interval(values)


def mean_of(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ values / weights.sum(axis=-1)


def mean_with_interval(values: np.ndarray, subjects: np.ndarray) -> Estimate:
    mean = with_interval(resampled(lambda weights: {"": mean_of(values, weights)}, subjects)[""])
    assert mean is not None
    return mean


def _weights(subjects: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    people, positions = np.unique(subjects, return_inverse=True)
    generator, count = np.random.default_rng(seed), len(people)
    yield np.ones((1, len(positions)))
    at_once = max(1, _WEIGHTS_AT_ONCE // len(positions))
    for start in range(0, RESAMPLES, at_once):
        size = min(at_once, RESAMPLES - start)
        drawn = generator.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
        times = np.bincount(drawn.ravel(), minlength=size * count).reshape(size, count)
        yield times.astype(float)[:, positions]
