"""Reading a media file's header in another process, where FFmpeg can crash or hang by itself."""

import atexit
import errno
import threading
from collections.abc import Iterable
from dataclasses import dataclass

from evimood.errors import DamagedInputError
from evimood.media.sources import Source
from evimood.runtime.worker import Context, Task, TaskError, Worker

_PATIENCE_SECONDS = 60
_USUAL_BYTES_A_SECOND = 100_000
_worker, _turn = Worker(Context()), threading.Lock()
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
        with _turn:
            found = _worker.run(Task(f"{__name__}:read_header", (source,)), _PATIENCE_SECONDS)
    except TaskError as error:
        raise OSError(errno.EIO, str(error), str(source.path)) from None
    if isinstance(found, Exception):
        raise found
    return found


def stated_seconds(source: Source) -> float | None:
    """None if the file does not say, or cannot be read."""
    try:
        return probe(source).seconds
    except (DamagedInputError, OSError):
        return None


def rough_seconds(sources: Iterable[Source]) -> dict[Source, float]:
    """From their sizes. Headers are slow to read, so each type's largest file speaks for all."""
    sizes = {own: 1 + own.path.stat().st_size for own in sources if own.path.is_file()}
    largest = {own.suffix: own for own in sorted(sizes, key=sizes.__getitem__)}
    rates = {
        suffix: sizes[own] / seconds if (seconds := stated_seconds(own)) else _USUAL_BYTES_A_SECOND
        for suffix, own in largest.items()
    }
    return {own: size / rates[own.suffix] for own, size in sizes.items()}


def read_header(context: Context, source: Source) -> MediaInfo | Exception:
    # This loads FFmpeg.
    from evimood.media.containers import duration, open_media, picture_stream, sound_tracks

    try:
        with open_media(source) as container:
            has_picture = picture_stream(container) is not None
            return MediaInfo(sound_tracks(container), has_picture, duration(container))
    except (DamagedInputError, OSError) as error:
        return error
