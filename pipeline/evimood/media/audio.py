"""A recording's sound as 16 kHz mono, held on disk once it is long."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from tempfile import SpooledTemporaryFile
from typing import IO

import av
import numpy as np
from av.container import InputContainer

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.containers import open_media, sound_tracks, timed_frames
from evimood.media.sources import Source
from evimood.media.spans import Span
from evimood.media.tracks import chosen_track

RATE = 16_000
_BLOCK = 30 * RATE
_SMALLEST_GAP_SECONDS = 0.05  # anything less is rounding in the timestamps


class Sound:
    """Samples that are read by slicing, like a one-dimensional array."""

    def __init__(self, spool: IO[bytes], channels: int, spans: Sequence[Span] | None) -> None:
        """`spans` are when the participant speaks. Levels are measured in those alone."""
        self._spool, self._channels, self._spans = spool, channels, spans
        self.size = spool.seek(0, os.SEEK_END) // (4 * channels)
        self.mix = self._mixing_weights()

    def without_spans(self) -> Sound:
        return Sound(self._spool, self._channels, None)

    def apart(self, channel: int) -> tuple[Sound, Sound]:
        """One channel, counted from 1, and the mean of the others."""
        _require_channel(channel, self._channels)
        chosen, others = copy(self), copy(self)
        chosen.mix = np.eye(self._channels, dtype=np.float32)[channel - 1]
        others.mix = (1 - chosen.mix) / (self._channels - 1)
        return chosen, others

    @property
    def seconds(self) -> float:
        return self.size / RATE

    def __getitem__(self, span: slice) -> np.ndarray:
        return self._read(span).dot(self.mix)

    def blocks(self, spans: Sequence[Span] | None = None) -> Iterator[np.ndarray]:
        """The samples of these spans, or else the participant's, in blocks of bounded length."""
        return map(self.__getitem__, self._block_slices(self._spans if spans is None else spans))

    def frames(self, length: int) -> Iterator[np.ndarray]:
        """`blocks`, each in rows of this many samples. Its last row is filled from its start."""
        return (np.resize(block, (-(-len(block) // length), length)) for block in self.blocks())

    def _block_slices(self, spans: Sequence[Span] | None) -> Iterator[slice]:
        for start, end in [(0, self.seconds)] if spans is None else spans:
            first, last = max(0, round(start * RATE)), min(self.size, round(end * RATE))
            yield from (slice(n, min(last, n + _BLOCK)) for n in range(first, last, _BLOCK))

    def _read(self, span: slice) -> np.ndarray:
        start, stop, _ = span.indices(self.size)
        self._spool.seek(start * 4 * self._channels)
        data = self._spool.read(max(0, stop - start) * 4 * self._channels)
        return np.frombuffer(data, np.float32).reshape(-1, self._channels)

    def _mixing_weights(self) -> np.ndarray:
        """A plain mean would halve a voice beside a dead channel and cancel an inverted one."""
        gram = np.zeros((self._channels, self._channels))
        for part in self._block_slices(self._spans) if self._channels > 1 else ():
            block = self._read(part).astype(np.float64)
            gram += block.T @ block
        energy = np.diag(gram)
        is_active = energy >= energy.max() / 1000
        first = is_active.argmax()
        is_inverted = gram[first] < -0.5 * np.sqrt(energy[first] * energy)
        return (is_active * np.where(is_inverted, -1, 1) / is_active.sum()).astype(np.float32)


@contextmanager
def open_sound(
    source: Source,
    channel: int | None = None,
    track: int | None = None,
    spans: Sequence[Span] | None = None,
) -> Iterator[Sound | None]:
    """A sound track, or one channel of it, each counted from 1. None if there is no track."""
    with SpooledTemporaryFile(max_size=32 * 2**20) as spool:
        channels = 0
        with open_media(source) as container:
            position = chosen_track(sound_tracks(container), track)
            stream = None if position is None else container.streams.audio[position]
            for block in _resampled(container, stream) if stream else ():
                kept = _channel_of(block, channel)
                channels = len(kept)
                spool.write(kept.T.tobytes())
            if stream and not channels:
                raise DamagedInputError("its sound track has no samples. Copy or export it again")
        yield Sound(spool, channels, spans) if channels else None


def _channel_of(block: np.ndarray, channel: int | None) -> np.ndarray:
    if not np.isfinite(block).all():
        raise DamagedInputError("some of its samples are not numbers. Export it again")
    if channel is None:
        return block
    _require_channel(channel, len(block))
    return block[channel - 1 : channel]


def _require_channel(channel: int, channels: int) -> None:
    if channel > channels or channels == 1:
        raise DamagedInputError(
            f"it has {channels} channel(s), so channel {channel} cannot single out the "
            "participant. Correct the channel, or give speaker turns"
        )


def _resampled(container: InputContainer, stream: av.AudioStream) -> Iterator[np.ndarray]:
    """Blocks of shape (channels, samples). Silence fills a late start and any dropout."""
    resampler, shape, layout = None, None, None
    position = 0.0
    for time, frame in timed_frames(container, stream):
        layout = layout or frame.layout
        if layout.nb_channels > limits.SOUND_CHANNELS:
            raise DamagedInputError(f"it has over {limits.SOUND_CHANNELS} channels. Export fewer")
        gap = 0.0 if time is None else time - position
        has_gap = gap > (_SMALLEST_GAP_SECONDS if resampler else 0)
        frame_shape = (frame.format.name, frame.layout.name, frame.sample_rate)
        if has_gap or frame_shape != shape:
            yield from _drained(resampler, None)
            resampler, shape = av.AudioResampler("flt", layout, RATE, frame_size=RATE), frame_shape
        if has_gap:
            missing = round(gap * RATE)
            for start in range(0, missing, _BLOCK):
                yield np.zeros((layout.nb_channels, min(_BLOCK, missing - start)), np.float32)
            position += gap
        position += frame.samples / frame.sample_rate
        limits.refuse_duration(position)
        frame.pts = None
        yield from _drained(resampler, frame)
    yield from _drained(resampler, None)


def _drained(resampler: av.AudioResampler | None, frame: av.AudioFrame | None) -> list[np.ndarray]:
    frames = resampler.resample(frame) if resampler else []
    return [out.to_ndarray().reshape(-1, out.layout.nb_channels).T for out in frames]
