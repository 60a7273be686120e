"""Means and standard deviations of columns in which NaN marks a missing value."""

import numpy as np


def is_present(rows: np.ndarray) -> np.ndarray:
    return ~np.isnan(rows).all(axis=1)


def known_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of each column's known values; NaN where it has none."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    divisor = np.where(counts > 0, counts, np.nan)
    mean = np.nansum(values, axis=0, dtype=np.float64) / divisor
    return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / divisor)


def inverse_sd(sd: np.ndarray) -> np.ndarray:
    """0 for a column that never varied in training, so that it has no effect."""
    return 1 / np.where(sd > 1e-6, sd, np.inf)
