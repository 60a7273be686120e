import threading

import pytest

from evimood.runtime.prefetch import prefetch


def test_items_come_in_order_and_then_the_error():
    def failing():
        yield from range(10)
        raise OSError("the disk went away")

    received = []
    with pytest.raises(OSError, match="went away"), prefetch(failing()) as items:
        for item in items:
            received.append(item)
    assert received == list(range(10))


def test_leaving_early_stops_the_thread_a_few_items_on():
    source, threads = iter(range(1000)), set(threading.enumerate())
    with prefetch(source) as items:
        assert next(items) == 0
    assert next(source) < 10
    assert set(threading.enumerate()) <= threads
