"""Estimating a questionnaire score, with an interval."""
