"""Visits as models see them: their outcomes, timelines and summaries."""
