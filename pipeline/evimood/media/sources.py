"""A raw file, on disk or inside an archive. Archives are read in place and never unpacked."""

import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import webencodings

from evimood.errors import DamagedInputError
from evimood.media import limits

ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)


@dataclass(frozen=True)
class Source:
    path: Path
    member: str | None = None  # a base name, found at any depth of the archive at `path`
    encoding: str = "utf-8"  # of a text file with no byte-order mark

    def __str__(self) -> str:
        return f"{self.path}!{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return self.member or self.path.name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Attributes any DamagedInputError raised inside the block to this file."""
        try:
            yield
        except DamagedInputError as error:
            error.source = error.source or self
            raise

    @contextmanager
    def open(self, max_bytes: int | None = None) -> Iterator[tuple[IO[bytes], int]]:
        """The open file and its size."""
        opener = self._open_member if self.member else self._open_file
        with self.blamed(), opener() as (file, size):
            if size == 0:
                raise DamagedInputError("the file is empty. Copy or export it again")
            if max_bytes:
                limits.refuse_size(size, max_bytes)
            yield file, size

    def read_text(self, max_bytes: int) -> str:
        with self.open(max_bytes) as (file, _):
            try:
                text = webencodings.decode(file.read(), self.encoding, errors="strict")[0]
            except UnicodeDecodeError:
                text = "\0"
            if "\0" in text:
                raise DamagedInputError(
                    f"it is not {self.encoding.upper()} text, or it holds NUL bytes. Save it as "
                    "UTF-8 (in Excel: 'CSV UTF-8'), or name its `encoding`, such as cp1252 or gbk"
                )
            return text

    @contextmanager
    def _open_file(self) -> Iterator[tuple[IO[bytes], int]]:
        with self.path.open("rb") as file:
            yield file, self.path.stat().st_size

    @contextmanager
    def _open_member(self) -> Iterator[tuple[IO[bytes], int]]:
        opener = self._open_zipped if self.path.suffix.lower() == ".zip" else self._open_tarred
        try:
            with opener() as (file, size):
                limits.refuse_size(size, limits.ARCHIVE_MEMBER_BYTES)
                yield file, size
        except ARCHIVE_ERRORS:
            raise DamagedInputError(
                "its archive is cut off or corrupt. Download the archive again"
            ) from None

    @contextmanager
    def _open_zipped(self) -> Iterator[tuple[IO[bytes], int]]:
        with zipfile.ZipFile(self.path) as archive:
            for entry in archive.infolist():
                if PurePosixPath(entry.filename).name == self.member:
                    with archive.open(entry) as file:
                        yield file, entry.file_size
                    return
        raise _not_in_archive()

    @contextmanager
    def _open_tarred(self) -> Iterator[tuple[IO[bytes], int]]:
        with tarfile.open(self.path) as archive:
            for entry in archive:
                limits.refuse_size(entry.size, limits.ARCHIVE_MEMBER_BYTES)  # skipping unpacks it
                wanted = entry.isfile() and PurePosixPath(entry.name).name == self.member
                if wanted and (file := archive.extractfile(entry)):
                    yield file, entry.size
                    return
        raise _not_in_archive()


def _not_in_archive() -> DamagedInputError:
    return DamagedInputError("its archive does not hold it. Download the archive again")
