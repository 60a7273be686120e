"""Reading a media file's header in another process, in case FFmpeg crashes or hangs."""

import atexit
import errno
import threading
from collections.abc import Iterable
from dataclasses import dataclass

from evimood.errors import DamagedInputError
from evimood.media.sources import Source
from evimood.runtime.worker import Context, Task, TaskError, Worker

_TIMEOUT_SECONDS = 60
_DEFAULT_BYTES_PER_SECOND = 100_000
_worker, _worker_lock = Worker(Context()), threading.Lock()
atexit.register(_worker.stop)


@dataclass(frozen=True)
class MediaInfo:
    sound_tracks: tuple[bool, ...]  # whether FFmpeg can decode each
    has_picture: bool
    seconds: float | None

    @property
    def has_sound(self) -> bool:
        return bool(self.sound_tracks)


def probe(source: Source) -> MediaInfo:
    """Raises DamagedInputError or OSError."""
    try:
        with _worker_lock:
            result = _worker.run(Task(f"{__name__}:read_header", (source,)), _TIMEOUT_SECONDS)
    except TaskError as error:
        raise OSError(errno.EIO, str(error), str(source.path)) from None
    if isinstance(result, Exception):
        raise result
    return result


def stated_seconds(source: Source) -> float | None:
    """None if the file does not say, or cannot be read."""
    try:
        return probe(source).seconds
    except DamagedInputError, OSError:
        return None


def estimated_seconds(sources: Iterable[Source]) -> dict[Source, float]:
    """Durations estimated from file sizes.

    Headers are slow to read, so the bit rate of the largest file of each type is used for all.
    """
    sizes = {source: 1 + source.path.stat().st_size for source in sources if source.path.is_file()}
    largest = {source.suffix: source for source in sorted(sizes, key=sizes.__getitem__)}
    rates = {
        suffix: sizes[source] / seconds
        for suffix, source in largest.items()
        if (seconds := stated_seconds(source))
    }
    return {
        source: size / rates.get(source.suffix, _DEFAULT_BYTES_PER_SECOND)
        for source, size in sizes.items()
    }


def read_header(context: Context, source: Source) -> MediaInfo | Exception:
    # This loads FFmpeg.
    from evimood.media.containers import duration, open_media, picture_stream, sound_tracks

    try:
        with open_media(source) as container:
            has_picture = picture_stream(container) is not None
            return MediaInfo(sound_tracks(container), has_picture, duration(container))
    except (DamagedInputError, OSError) as error:
        return error
