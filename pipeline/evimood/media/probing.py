"""Reading a media file's header in another process, where FFmpeg can crash or hang by itself."""

import atexit
import errno
import threading
from dataclasses import dataclass

from evimood.errors import DamagedInputError
from evimood.media.sources import Source
from evimood.runtime.worker import Context, Task, TaskError, Worker

_PATIENCE_SECONDS = 60
_worker, _turn = Worker(Context()), threading.Lock()
atexit.register(_worker.stop)


@dataclass(frozen=True)
class MediaInfo:
    has_sound: bool
    has_picture: bool
    seconds: float | None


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


def read_header(context: Context, source: Source) -> MediaInfo | Exception:
    from evimood.media.containers import duration, open_media, picture_stream  # loads FFmpeg

    try:
        with open_media(source) as container:
            has_picture = picture_stream(container) is not None
            return MediaInfo(bool(container.streams.audio), has_picture, duration(container))
    except (DamagedInputError, OSError) as error:
        return error
