"""Cutting sound into short segments of one speaker each, with pyannote's segmentation model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from scipy.ndimage import uniform_filter1d

from evimood.extractors.onnx_sessions import cpu_session
from evimood.media.audio import RATE, Sound
from evimood.media.spans import Span, runs
from evimood.runtime.weights import SEGMENTATION
from evimood.runtime.worker import Context

_FRAME = 270  # samples from one of the model's frames to the next
_MARGIN = 360  # samples that it sees on either side of a frame
_WINDOW = 589  # frames in the 10 s that it was trained on
_SHORTEST, _LONGEST = 10, 90  # frames in a segment
_CHANGE_REACH = 8  # frames on either side that are compared for a change of speaker
_OVERLAP_THRESHOLD, _CHANGE_THRESHOLD = 0.3, 0.15
_PAUSE_WEIGHT = 3  # the model often marks a quick change of speaker only as a dip in speech


@dataclass(frozen=True)
class Activity:
    """The arrays have a value for each frame. The first three are probabilities."""

    speech: np.ndarray
    overlap: np.ndarray
    change: np.ndarray  # of speaker
    power: np.ndarray
    dialogue_share: float  # of the windows with speech, those in which two people are heard

    @cached_property
    def spoken(self) -> list[Span]:
        return [_span(*run) for run in runs(self.speech > 0.5)]

    def segments(self) -> list[Span]:
        """Speech with no overlap, cut at each likely change of speaker and at least every 1.5 s."""
        change = uniform_filter1d(self.change, 9) + _PAUSE_WEIGHT * (1 - self.speech)
        power = uniform_filter1d(self.power, 5)
        alone = runs((self.speech > 0.5) & (self.overlap < _OVERLAP_THRESHOLD))
        usable = (run for run in alone if run[1] - run[0] >= _SHORTEST)
        return [_span(*part) for run in usable for part in _cut(*run, change, power)]


def activity_of(sound: Sound | np.ndarray, context: Context, passes: int) -> Activity:
    """Each frame is heard in `passes` windows, and counts most in the one that centres on it."""
    frames = max(0, (sound.size - 2 * _MARGIN) // _FRAME)
    sums, weights = np.zeros((frames, 4), np.float32), np.full(frames, 1e-9, np.float32)
    length = min(frames, _WINDOW)
    starts = [*range(0, frames - length, _WINDOW // passes), frames - length]
    model = _model(context.weights / SEGMENTATION.folder, context.threads)
    speaker_counts = []
    for first in starts if frames >= 2 * _SHORTEST else ():
        context.report(0.7 * first / frames)
        samples = sound[first * _FRAME : (first + length) * _FRAME + 2 * _MARGIN + 1]
        samples = np.pad(samples, (0, length * _FRAME + 2 * _MARGIN + 1 - len(samples)))
        power = np.square(samples[_MARGIN:][: length * _FRAME]).reshape(length, -1).mean(axis=1)
        # The model standardises its input, but not all the way in a very quiet recording.
        samples = samples / max(float(np.abs(samples).max()), 1e-3)
        classes = np.exp(model.run(None, {"input_values": samples[None, None]})[0][0])
        taper = np.hamming(length)
        sums[first : first + length] += taper[:, None] * np.c_[_unordered(classes), power]
        heard = np.bincount(classes.argmax(axis=1), minlength=4)[1:4]
        speaker_counts.append(int((heard > 3 * _SHORTEST).sum()))
        weights[first : first + length] += taper
    speech, overlap, change, power = sums.T / weights
    dialogue_share = sum(n > 1 for n in speaker_counts) / max(1, sum(map(bool, speaker_counts)))
    return Activity(speech, overlap, change, power, dialogue_share)


def _unordered(classes: np.ndarray) -> np.ndarray:
    """The classes are silence, three speakers and their pairs, numbered anew in each window."""
    speakers = classes[:, 1:4] / (classes[:, 1:4].sum(axis=1, keepdims=True) + 1e-6)
    padded = np.pad(speakers, ((_CHANGE_REACH, _CHANGE_REACH), (0, 0)), "edge")
    change = np.abs(padded[2 * _CHANGE_REACH :] - padded[: -2 * _CHANGE_REACH]).sum(axis=1) / 2
    return np.c_[1 - classes[:, 0], classes[:, 4:].sum(axis=1), change]


def _cut(first: int, last: int, change: np.ndarray, power: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each cut falls in a quiet moment."""
    parts = [(first, last)]
    while parts:
        first, last = parts.pop()
        horizon = min(last, first + _WINDOW)  # or endless speech would take quadratic time
        inner = change[first:horizon][2 * _SHORTEST : -2 * _SHORTEST]
        peaks = inner[1:-1] * ((inner[1:-1] >= inner[:-2]) & (inner[1:-1] >= inner[2:]))
        if len(peaks) and peaks.max() > _CHANGE_THRESHOLD:
            peak = first + 2 * _SHORTEST + 1 + int(peaks.argmax())
            low, high = peak - 6, peak + 7
        elif last - first > _LONGEST:
            low, high = first + 3 * _SHORTEST, horizon - 3 * _SHORTEST
        else:
            yield first, last
            continue
        cut = low + int(power[low:high].argmin())
        parts += [(cut, last), (first, cut)]


def _span(first: int, last: int) -> Span:
    return round((first * _FRAME + _MARGIN) / RATE, 3), round((last * _FRAME + _MARGIN) / RATE, 3)


@cache
def _model(folder: Path, threads: int) -> onnxruntime.InferenceSession:
    return cpu_session(folder / "onnx" / "model.onnx", threads)
