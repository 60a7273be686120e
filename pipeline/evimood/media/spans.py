"""Set operations on time intervals."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise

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
    return overlaps(union(first), second)


def overlaps(ordered: Iterable[Span], second: Iterable[Span]) -> list[Span]:
    """The parts of `ordered` within `second`. Those of its spans that touch stay apart."""
    left, right = list(ordered), union(second)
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


def runs(flags: Iterable[bool]) -> list[tuple[int, int]]:
    """The first position of each run of true values, and the one after its last."""
    edges = [n for n, pair in enumerate(pairwise([False, *flags, False])) if pair[0] != pair[1]]
    return list(zip(edges[::2], edges[1::2], strict=True))


class Coverage:
    """A set of intervals, indexed so that its overlap with any span is quick to measure."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = union(spans)
        self._starts = [start for start, _ in self._spans]
        self._totals = [0.0, *accumulate(end - start for start, end in self._spans)]

    @property
    def seconds(self) -> float:
        return self._totals[-1]

    def seconds_within(self, span: Span | None) -> float:
        """Rounded, so that a span which only touches an interval has none."""
        return max(0.0, round(self._until(span[1]) - self._until(span[0]), 9)) if span else 0.0

    def excerpts(self, count: int, seconds: float) -> list[Span]:
        """That many stretches of this length, evenly spread. With too little time, all of it."""
        if (total := self.seconds) <= count * seconds:
            return self._spans
        firsts = ((n + 0.5) * total / count - seconds / 2 for n in range(count))
        return intersection(self._spans, ((self._at(t), self._at(t + seconds)) for t in firsts))

    def _at(self, seconds: float) -> float:
        """The time by which this much has been covered."""
        position = min(bisect_right(self._totals, seconds), len(self._spans)) - 1
        return self._starts[position] + seconds - self._totals[position]

    def _until(self, time: float) -> float:
        started = bisect_right(self._starts, time)
        if not started:
            return 0.0
        return self._totals[started] - max(0.0, self._spans[started - 1][1] - time)
