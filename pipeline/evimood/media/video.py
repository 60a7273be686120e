"""A video's frames, upright and with square pixels, sampled by their true timestamps."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.containers import duration, open_media, picture_stream, timed_frames
from evimood.media.sources import Source

_ROUNDING_SECONDS = 0.002  # many containers keep time in whole milliseconds


class Sampler:
    """Takes the first frame at or after each tick of a steady clock."""

    def __init__(self, frames_per_second: float) -> None:
        self._rate = frames_per_second
        self._next_tick = 0

    def takes(self, time: float) -> bool:
        tick = math.floor((time + _ROUNDING_SECONDS) * self._rate)
        if tick < self._next_tick:
            return False
        self._next_tick = tick + 1
        return True


class Video:
    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container = container
        self._stream = stream
        self._reformatter = VideoReformatter()
        self.seconds = duration(container)

    def frames(self, frames_per_second: float) -> Iterator[tuple[float, np.ndarray]]:
        """Times in seconds, and RGB pictures of shape (height, width, 3)."""
        sampler = Sampler(frames_per_second)
        usual_step = 1 / float(self._stream.guessed_rate or 25)
        time = -usual_step
        count = 0
        for stamp, frame in timed_frames(self._container, self._stream):
            time = time + usual_step if stamp is None else stamp
            count += 1
            if sampler.takes(time):
                yield time, self._as_displayed(frame)
        if not count:
            raise DamagedInputError("none of its frames can be decoded. Copy or export it again")

    def _as_displayed(self, frame: av.VideoFrame) -> np.ndarray:
        width = round(frame.width * (self._stream.sample_aspect_ratio or 1))
        _refuse_frame_size(width, frame.height)
        picture = self._reformatter.reformat(frame, width, frame.height, "rgb24").to_ndarray()
        return np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))


@contextmanager
def open_video(source: Source, threads: int = 1) -> Iterator[Video | None]:
    """None if the file has sound only."""
    with open_media(source) as container:
        stream = picture_stream(container)
        if stream is not None and stream.codec_context is not None:
            _refuse_frame_size(stream.width, stream.height)
            stream.thread_type = "AUTO"
            stream.thread_count = threads
        yield None if stream is None else Video(container, stream)


def _refuse_frame_size(width: int, height: int) -> None:
    if width * height > limits.FRAME_PIXELS:
        raise DamagedInputError(
            f"its frames are {width} x {height}, over the limit of "
            f"{limits.FRAME_PIXELS / 1e6:.0f} million pixels. Export it smaller"
        )
