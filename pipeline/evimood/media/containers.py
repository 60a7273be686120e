"""Opening and decoding any container that FFmpeg reads, and detecting truncated files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.stated_sizes import stated_size

# Other containers only estimate their duration, from the bit rate or from the last packet.
_STATES_DURATION = {"mov", "matroska", "flac", "flv"}
_SLACK_BYTES = 64  # some writers count their own header twice
_OPTIONS = {"protocol_whitelist": "none"}  # so that a playlist cannot make FFmpeg read other files
# A packet of plain samples costs more to pass through Python than to decode.
_WAV_OPTIONS = _OPTIONS | {"max_size": str(2**15), "max_probe_packets": "1"}
_REMEDY = "Copy or export it again"


@contextmanager
def open_media(source: Source) -> Iterator[InputContainer]:
    with source.open() as (file, size):
        if size < (stated := stated_size(file, size)) - _SLACK_BYTES:
            raise DamagedInputError(f"it is cut off at {size:,} of {stated:,} bytes. {_REMEDY}")
        try:
            options = _WAV_OPTIONS if source.suffix == ".wav" else _OPTIONS
            with av.open(file, "r", container_options=options) as opened:
                if not opened.streams.audio and picture_stream(opened) is None:
                    raise DamagedInputError("it holds neither sound nor video. Check the file")
                limits.refuse_duration(duration(opened) or 0)
                yield opened
        except av.error.MemoryError:
            raise
        except av.FFmpegError as error:
            raise DamagedInputError(
                f"it is not audio or video that can be read ({error.strerror}). {_REMEDY}"
            ) from None


def duration(container: InputContainer) -> float | None:
    return container.duration / av.time_base if container.duration else None


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The first video stream that is not cover art."""
    streams = container.streams.video
    return next((s for s in streams if not s.disposition & Disposition.attached_pic), None)


def sound_tracks(container: InputContainer) -> tuple[bool, ...]:
    """Whether FFmpeg can decode each."""
    return tuple(stream.cctx is not None for stream in container.streams.audio)


def timed_frames(container: InputContainer, stream: Stream) -> Iterator[tuple[float | None, Any]]:
    """The stream's frames, with their times on the clock that all streams of the file share."""
    if stream.cctx is None:
        raise DamagedInputError("FFmpeg has no decoder for it. Export it as WAV or H.264")
    origin = (container.start_time or 0) / av.time_base
    packets = lost = 0
    end = 0.0
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            end = max(end, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
        if packet.stream is not stream:
            continue
        packets += 1
        try:
            frames: list[Any] = packet.decode()
        except av.InvalidDataError:
            lost += 1
            continue
        for frame in frames:
            time = None if frame.time is None else frame.time - origin
            limits.refuse_duration(time or 0)
            yield time, frame
    # A stray packet or two, such as a tag at the end of an MP3, is normal.
    if lost > max(2, packets // 100):
        raise DamagedInputError(f"{lost} of its {packets} packets are corrupt. {_REMEDY}")
    _refuse_cut_stream(container, end - min(0.0, origin))


def _refuse_cut_stream(container: InputContainer, end: float) -> None:
    stated = duration(container)
    if stated and container.format.name.split(",")[0] in _STATES_DURATION and end < stated - 0.5:
        raise DamagedInputError(f"it is cut off at {end:.1f} s of {stated:.1f} s. {_REMEDY}")
