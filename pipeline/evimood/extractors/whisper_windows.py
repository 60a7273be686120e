"""Packing stretches of speech into the 30 s that Whisper takes at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from evimood.extractors.base import Stretch
from evimood.extractors.transcriber import WINDOW_SECONDS
from evimood.media.audio import RATE

PAUSE = np.zeros(RATE // 5, np.float32)  # after each stretch


def windows_of(stretches: Iterable[Stretch]) -> Iterator[list[Stretch]]:
    """Whisper costs the same for any length up to its window, so each is filled."""
    window: list[Stretch] = []
    samples = 0
    for stretch in stretches:
        length = len(stretch.samples) + len(PAUSE)
        if window and samples + length > WINDOW_SECONDS * RATE:
            yield window
            window, samples = [], 0
        window.append(stretch)
        samples += length
    if window:
        yield window


def joined(window: list[Stretch]) -> np.ndarray:
    return np.concatenate([part for stretch in window for part in (stretch.samples, PAUSE)])
