"""What the user sees during long work."""

import sys
from collections.abc import Callable
from contextvars import ContextVar

from tqdm import tqdm

# Hears each bar's title and the share that is done, as the bar starts and whenever it is drawn.
listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)


class _Bar(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        super().display(msg, pos)
        if self.total and (listen := listener.get()):
            listen(self.desc, self.n / self.total)


def progress_bar(title: str, total: float) -> tqdm:
    """A bar with the time left. It appears after a moment, and seldom redraws in a log file."""
    if listen := listener.get():
        listen(title, 0)
    return _Bar(
        desc=title,
        total=total,
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left",
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 5 if listener.get() else 20,
        maxinterval=60,
        miniters=0,
        smoothing=0,
        dynamic_ncols=True,
    )


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
