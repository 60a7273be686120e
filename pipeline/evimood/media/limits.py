"""The largest inputs that Evimood reads. Each is far above any real interview."""

from zipfile import ZipFile

from evimood.errors import DamagedInputError

RECORDING_SECONDS = 12 * 3600
FRAME_PIXELS = 8192 * 8192
SOUND_CHANNELS = 64
TRANSCRIPT_BYTES = 16 * 2**20
TABLE_BYTES = 256 * 2**20
OPENFACE_BYTES = 8 * 2**30
ARCHIVE_MEMBER_BYTES = 16 * 2**30


def refuse_size(size: int, limit: int) -> None:
    if size > limit:
        raise DamagedInputError(
            f"it holds {size / 2**20:,.0f} MiB, over the limit of {limit / 2**20:,.0f} MiB. "
            "Check that it is the right file, or split it"
        )


def refuse_unpacked_size(archive: ZipFile, limit: int) -> None:
    refuse_size(sum(entry.file_size for entry in archive.infolist()), limit)


def refuse_duration(seconds: float) -> None:
    if seconds > RECORDING_SECONDS:
        raise DamagedInputError(
            f"it lasts {seconds / 3600:,.1f} hours, over the limit of "
            f"{RECORDING_SECONDS // 3600}. Split it into several recordings"
        )
