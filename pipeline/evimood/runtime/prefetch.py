"""Letting one step of a loop run on another core."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

_ITEMS_AHEAD = 4


@contextmanager
def prefetch[Item](items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, none of them None, made in a thread that has stopped when the block ends."""
    with ThreadPoolExecutor(1) as thread:

        def in_order() -> Iterator[Item]:
            coming = deque(thread.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
            while (item := coming.popleft().result()) is not None:
                coming.append(thread.submit(next, items, None))
                yield item

        yield in_order()
