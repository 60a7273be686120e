"""Estimating a score: EviDep, the default method and the baselines."""
