"""A video's frames, as a player would show them, sampled by their true timestamps."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import av
import numpy as np
from av.container import InputContainer

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.containers import duration, open_media, picture_stream, timed_frames
from evimood.media.pictures import PictureConverter, TimedFrame, deinterlaced
from evimood.media.sources import Source

_ROUNDING_SECONDS = 0.002  # many containers keep time in whole milliseconds
_INDEXED_FORMATS = {"mov", "matroska"}  # in others, a seek can land past its target
_MIN_SEEK_SECONDS = 3.0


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
    def __init__(self, container: InputContainer, stream: av.VideoStream, threads: int) -> None:
        self._container = container
        self._stream = stream
        self._threads = threads
        self._converter = PictureConverter(threads)
        self.seconds = duration(container)

    def frames(self, frames_per_second: float) -> Iterator[tuple[float, np.ndarray]]:
        """Times in seconds, and RGB pictures of shape (height, width, 3)."""
        sampler = Sampler(frames_per_second)
        for time, frame in deinterlaced(self.decoded(), self._threads):
            if sampler.takes(time):
                yield time, self.picture(frame)

    def picture(self, frame: av.VideoFrame) -> np.ndarray:
        width = round(frame.width * (self._stream.sample_aspect_ratio or 1))
        _refuse_frame_size(width, frame.height)
        return self._converter.convert(frame, width)

    def decoded(self) -> Iterator[TimedFrame]:
        """Every frame from here on, as the file holds it."""
        nominal_step = 1 / float(self._stream.guessed_rate or 25)
        time = -nominal_step
        count = 0
        for timestamp, frame in timed_frames(self._container, self._stream):
            time = time + nominal_step if timestamp is None else timestamp
            count += 1
            yield time, frame
        if not count:
            raise DamagedInputError("none of its frames can be decoded. Copy or export it again")

    def seek(self, time: float) -> bool:
        """Goes to the last key frame before `time`, if the format has an index of them."""
        if is_indexed := self._container.format.name.split(",")[0] in _INDEXED_FORMATS:
            self._container.seek(round(time * av.time_base) + (self._container.start_time or 0))
        return is_indexed


class FrameSeeker:
    """Reads chosen frames of a video, and skips what it can of the rest."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._remaining = video.decoded()
        self._time, self._frame = next(self._remaining)
        self._min_seek_seconds = _MIN_SEEK_SECONDS

    def frame_at(self, time: float) -> av.VideoFrame:
        """The first at or after `time`, or else the last. Ask for times in rising order."""
        if time - self._time > self._min_seek_seconds and self._video.seek(time):
            self._remaining = self._video.decoded()
            self._time, self._frame = next(self._remaining)
            # A shorter seek than this could land before where it started.
            self._min_seek_seconds = max(self._min_seek_seconds, time - self._time)
        while self._time + _ROUNDING_SECONDS < time:
            self._time, self._frame = next(self._remaining, (math.inf, self._frame))
        return self._frame


@contextmanager
def open_video(source: Source, threads: int = 1) -> Iterator[Video | None]:
    """None if the file has sound only."""
    with open_media(source) as container:
        stream = picture_stream(container)
        if stream is not None and stream.cctx is not None:
            _refuse_frame_size(stream.cctx.width, stream.cctx.height)
            stream.cctx.thread_type = "AUTO"
            stream.cctx.thread_count = threads
        yield None if stream is None else Video(container, stream, threads)


def _refuse_frame_size(width: int, height: int) -> None:
    if width * height > limits.FRAME_PIXELS:
        raise DamagedInputError(
            f"its frames are {width} x {height}, over the limit of "
            f"{limits.FRAME_PIXELS / 1e6:.0f} million pixels. Export it smaller"
        )
