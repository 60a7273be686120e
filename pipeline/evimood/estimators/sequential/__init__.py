"""Classifiers that learn one domain at a time: UDIL-DD, the default method and comparisons."""
