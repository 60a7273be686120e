"""How a long fit reports its progress, and saves its state so that it can be resumed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Monitor:
    """This one keeps nothing. The pipeline's speaks to its progress bar and its store."""

    def report(self, share_done: float = 0.0) -> None:
        pass

    def saved_state(self) -> bytes | None:
        return None

    def save_state(self, state: bytes) -> None:
        pass


_current: ContextVar[Monitor | None] = ContextVar("monitor", default=None)


def current_monitor() -> Monitor:
    return _current.get() or Monitor()


@contextmanager
def monitored(monitor: Monitor) -> Iterator[None]:
    token = _current.set(monitor)
    try:
        yield
    finally:
        _current.reset(token)
