"""The size that a media file says it has.

FFmpeg reads these formats to wherever they stop, so a file that was cut off looks like a whole,
shorter one.
"""

from typing import IO

_ASF = bytes.fromhex("3026b275")
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_UNKNOWN_SIZE = 2**31 - 2**16  # a program that writes to a pipe states about the maximum
_MAX_OGG_PAGE_BYTES = 65_307


def stated_size(file: IO[bytes], size: int) -> int:
    """0 if it does not say. Leaves the file at its start."""
    head = file.read(4096)
    try:
        match head[:4]:
            case b"RIFF" | b"FORM":  # WAV and AVI, and AIFF
                stated = int.from_bytes(head[4:8], "little" if head[:4] == b"RIFF" else "big")
                return stated + 8 if stated < _UNKNOWN_SIZE else 0
            case b"RF64":
                return int.from_bytes(head[20:28], "little", signed=True)
            case b"riff":  # Wave64
                return int.from_bytes(head[16:24], "little") % (2**63 - 1)
            case b"OggS":
                return _end_of_last_page(file, size)
            case magic if magic == _ASF:
                return int.from_bytes(head.partition(_ASF_FILE_PROPERTIES)[2][24:32], "little")
        return _mp3_size(file, head)
    finally:
        file.seek(0)


def _end_of_last_page(file: IO[bytes], size: int) -> int:
    file.seek(max(0, size - _MAX_OGG_PAGE_BYTES))
    page = file.read().rpartition(b"OggS\0")[2]
    segments = page[21] if len(page) > 21 else 0
    return size - len(page) + 22 + segments + sum(page[22 : 22 + segments])


def _mp3_size(file: IO[bytes], head: bytes) -> int:
    """From the Xing header that most encoders put in the first frame."""
    if head[:3] == b"ID3":
        file.seek(10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])))
        head = file.read(64)
    header = head[:64].replace(b"Info", b"Xing").partition(b"Xing")[2]
    has_frames_and_bytes = head[:1] == b"\xff" and int.from_bytes(header[:4], "big") & 3 == 3
    return int.from_bytes(header[8:12], "big") if has_frames_and_bytes else 0
