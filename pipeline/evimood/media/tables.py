"""Rows of a CSV, TSV or xlsx file, by column name, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source

_HEADER_WITHIN_ROWS = 30
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—", ".", "?"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?\d{1,3}([ ',.])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")

NumberedCells = tuple[int, list[str]]


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # by `column_key`, stripped

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column_key(column), "")


@dataclass(frozen=True)
class Table:
    columns: list[str]  # by `column_key`
    rows: list[Row]

    def has(self, column: str) -> bool:
        return column_key(column) in self.columns


def column_key(name: str) -> str:
    """`Start Time`, `start-time` and `start_time` are one column."""
    return re.sub(r"[\s_-]+", "_", _stripped(name)).casefold()


def is_missing(cell: str) -> bool:
    return cell.casefold() in _MISSING


def parse_id(cell: str) -> str:
    """An id is text, but a program that took it for a number may have added `.0`."""
    return re.sub(r"^(\d+)\.0+$", r"\1", cell)


def plain_digits(cell: str) -> str:
    """With ASCII digits and a decimal point, and without any unmistakable thousands separator."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return text.replace(",", ".")


def parse_number(cell: str) -> float | None:
    """None for a blank or a usual mark for missing. Raises ValueError with the cause."""
    if is_missing(cell):
        return None
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
        raise ValueError("could have a decimal or a thousands comma. Write it with a point")
    plain = plain_digits(cell)
    if not _NUMBER.fullmatch(plain):
        raise ValueError("is not a number. Write a plain number, or leave the cell empty")
    return float(plain)


def read_table(
    source: Source,
    is_header: Callable[[set[str]], bool],
    expected: str,
    sheet: str | None = None,
    most_bytes: int = limits.TABLE_BYTES,
) -> Table:
    """The rows below the first row that `is_header` accepts. `expected` describes that row."""
    with source.blamed():
        if source.suffix in {".xls", ".ods", ".numbers"}:
            raise DamagedInputError("this spreadsheet format is not read. Save it as xlsx or CSV")
        is_workbook = source.suffix in {".xlsx", ".xlsm"}
        readings = _sheets(source, sheet) if is_workbook else _splits(source.read_text(most_bytes))
        for rows in readings:
            if columns := _header(rows, is_header):
                return Table(columns, list(_named(rows, columns, is_workbook)))
        raise DamagedInputError(f"no row names the columns. It needs {expected}")


def _header(rows: Iterator[NumberedCells], is_header: Callable[[set[str]], bool]) -> list[str]:
    with suppress(DamagedInputError):  # quotes that make no sense with this separator
        for _, cells in islice(rows, _HEADER_WITHIN_ROWS):
            columns = [column_key(cell) for cell in cells]
            if is_header(set(columns)):
                return columns
    return []


def _named(rows: Iterable[NumberedCells], columns: list[str], is_workbook: bool) -> Iterator[Row]:
    for column in columns:
        if column and columns.count(column) > 1:
            raise DamagedInputError(f"two columns are named '{column}'. Rename one")
    named = max(position for position, column in enumerate(columns) if column) + 1
    for number, raw in rows:
        cells = [_stripped(cell) for cell in raw]
        if not is_workbook and any(cells[len(columns) :]):
            raise DamagedInputError(
                f"row {number} has {len(cells)} cells, but the header has {len(columns)}. "
                "Put double quotes around any cell that holds the separator"
            )
        is_header_again = [column_key(cell) for cell in cells[:named]] == columns[:named]
        if any(cells[:named]) and not is_header_again:
            yield Row(number, dict(zip(columns, cells, strict=False)))


def _splits(text: str) -> Iterator[Iterator[NumberedCells]]:
    """The text split in each way that a spreadsheet may have joined it."""
    csv.field_size_limit(limits.TRANSCRIPT_BYTES)
    text = re.sub(r"\r*\n|\r", "\n", text).rstrip("\x1a")
    return (_split(text, separator) for separator in ",\t;|")


def _split(text: str, separator: str) -> Iterator[NumberedCells]:
    lines = text.split("\n")
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    first = 0
    try:
        for number, cells in enumerate(reader, 1):
            # A stray quote within a line is harmless, but an unclosed one swallows later rows.
            if any("\n" in cell for cell in cells):
                list(csv.reader(lines[first : reader.line_num], reader.dialect, strict=True))
            first = reader.line_num
            yield number, cells
    except csv.Error:
        raise DamagedInputError(
            f"a double quote on line {first + 1} is never closed. Close it, or remove it"
        ) from None


def _sheets(source: Source, chosen: str | None) -> Iterator[Iterator[NumberedCells]]:
    from openpyxl import load_workbook

    with source.open(limits.TABLE_BYTES) as (file, _):
        try:
            unpacked = sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
            limits.refuse_size(unpacked, limits.TABLE_BYTES)
            file.seek(0)
            workbook = load_workbook(io.BytesIO(file.read()), read_only=True, data_only=True)
        except (zipfile.BadZipFile, KeyError, SyntaxError):
            raise DamagedInputError(
                "it is not an xlsx workbook, or it has a password. Save it again without one"
            ) from None
    if chosen is not None and chosen not in workbook.sheetnames:
        raise DamagedInputError(
            f"it has no sheet '{chosen}'. Choose from: {', '.join(workbook.sheetnames)}"
        )
    for sheet in workbook.worksheets:
        if chosen in {None, sheet.title}:
            sheet.reset_dimensions()  # one stray cell can claim billions of empty ones
            shown = ([_shown(c.value, c.number_format) for c in row] for row in sheet.iter_rows())
            yield enumerate(shown, 1)


def _shown(value: object, number_format: str | None) -> str:
    """A workbook cell as Excel shows it, so that an id formatted as 007 stays 007."""
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        digits = len(number_format) if number_format and set(number_format) == {"0"} else 1
        return f"{int(value):0{digits}d}"
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _stripped(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\ufeff\u200b").strip())
