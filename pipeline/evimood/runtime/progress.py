"""What the user sees during long work."""

import sys

from tqdm import tqdm


def progress_bar(title: str, total: float) -> tqdm:
    """A bar with the time left. It appears after a moment, and seldom redraws in a log file."""
    return tqdm(
        desc=title,
        total=total,
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} spent, {remaining} left",
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 20,
        maxinterval=60,
        miniters=0,
        smoothing=0,
        dynamic_ncols=True,
    )


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
