"""Metrics, intervals and the bootstrap, as plain functions on arrays."""
