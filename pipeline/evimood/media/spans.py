"""Arithmetic on stretches of time."""

from collections.abc import Iterable

Span = tuple[float, float]


def union(spans: Iterable[Span]) -> list[Span]:
    """The same time as sorted spans that do not touch."""
    merged: list[Span] = []
    for start, end in sorted(span for span in spans if span[1] > span[0]):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def intersection(first: Iterable[Span], second: Iterable[Span]) -> list[Span]:
    left, right = union(first), union(second)
    shared = []
    while left and right:
        start, end = max(left[-1][0], right[-1][0]), min(left[-1][1], right[-1][1])
        if end > start:
            shared.append((start, end))
        (left if left[-1][0] > right[-1][0] else right).pop()
    return shared[::-1]


def difference(kept: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    edges = [-float("inf"), *(edge for span in union(removed) for edge in span), float("inf")]
    return intersection(kept, zip(edges[::2], edges[1::2], strict=True))


def total_seconds(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)
