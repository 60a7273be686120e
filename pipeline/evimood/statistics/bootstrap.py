"""The bootstrap, which resamples people and not rows."""

import numpy as np

RESAMPLES = 2000


def resampled_means(values: np.ndarray, subjects: np.ndarray, seed: int = 0) -> np.ndarray:
    """The mean of the rows in each resample of the subjects."""
    _, positions = np.unique(subjects, return_inverse=True)
    sums, counts = np.bincount(positions, values), np.bincount(positions)
    generator = np.random.default_rng(seed)
    draws = (generator.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    return np.array([sums[drawn].sum() / counts[drawn].sum() for drawn in draws])


def central_95(resampled: np.ndarray) -> list[float]:
    return np.quantile(resampled, [0.025, 0.975]).tolist()


def mean_interval(values: np.ndarray, subjects: np.ndarray) -> list[float]:
    """A 95% percentile interval for the mean of the rows."""
    return central_95(resampled_means(values, subjects))
