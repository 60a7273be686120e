"""The cells of an xlsx workbook, as text."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source

Cells = list[str | None]  # None is a formula whose result was not saved

_FORMULA = re.compile(rb"<(\w+:)?f[\s/>]")
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')


def read_sheets(source: Source, chosen: str | None) -> Iterator[list[Cells]]:
    """The rows of the chosen sheet, or of each visible sheet in turn."""
    from openpyxl import load_workbook

    with source.open(limits.TABLE_BYTES) as (file, _):
        content = file.read()
    if not content.startswith(b"PK"):
        raise _not_a_workbook()
    with _as_damaged_input():
        has_formulas, is_calculated = _inspect(zipfile.ZipFile(io.BytesIO(content)))
        # openpyxl gives either a formula or its saved result, so telling them apart takes both.
        results = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        formulas = load_workbook(io.BytesIO(content), read_only=True) if has_formulas else None
    if chosen is not None and chosen not in results.sheetnames:
        raise DamagedInputError(
            f"it has no sheet '{chosen}'. Choose from: {', '.join(results.sheetnames)}"
        )
    for sheet in results.worksheets:
        if sheet.title == chosen or (chosen is None and sheet.sheet_state == "visible"):
            with _as_damaged_input():
                rows = _cells(sheet, formulas and formulas[sheet.title], is_calculated)
            yield rows


def as_shown(value: object, number_format: str | None) -> str:
    """A cell as Excel shows it, so that an id formatted as 007 stays 007."""
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        if _has_lost_digits(value, number_format or ""):
            return f"{value:.14E}"
        digits = len(number_format) if number_format and set(number_format) == {"0"} else 1
        return f"{int(value):0{digits}d}"
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _has_lost_digits(number: float, number_format: str) -> bool:
    """Excel keeps 15 digits of a number, and 6 of a long one that has been through a CSV file."""
    if abs(number) >= 1e15:
        return number % 10 == 0 or abs(number) > 2**53
    return "E+" in number_format and abs(number) >= 1e11 and number % 10**6 == 0


def _inspect(archive: zipfile.ZipFile) -> tuple[bool, bool]:
    """Whether there are formulas, and whether they were calculated. Checks every checksum."""
    limits.refuse_unpacked_size(archive, limits.TABLE_BYTES)
    if "[Content_Types].xml" not in archive.namelist():
        raise _not_a_workbook()
    has_formulas, is_calculated = False, True
    for entry in archive.infolist():
        part = archive.read(entry)
        if entry.filename.endswith("workbook.xml"):
            is_calculated = not _NEVER_CALCULATED.search(part)
        elif "worksheets/" in entry.filename and _FORMULA.search(part):
            has_formulas = True
    return has_formulas, is_calculated


def _cells(results: Any, formulas: Any, is_calculated: bool) -> list[Cells]:
    rows: list[Cells] = []
    formula_rows = _rows(formulas) if formulas else None
    formula_results = {}
    for row in _rows(results):
        rows.append([as_shown(cell.value, cell.number_format) for cell in row])
        for column, cell in enumerate(next(formula_rows) if formula_rows else ()):
            if cell.data_type == "f":
                formula_results[len(rows) - 1, column] = row[column]
    # Some libraries save 0 for every result, and leave the calculation to Excel.
    are_placeholders = not is_calculated and all(c.value == 0 for c in formula_results.values())
    for (position, column), cell in formula_results.items():
        if are_placeholders or (cell.value is None and cell.data_type == "n"):
            rows[position][column] = None
    return rows


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # one stray cell can claim billions of empty ones
    return iter(sheet.iter_rows())


@contextmanager
def _as_damaged_input() -> Iterator[None]:
    try:
        yield
    except DamagedInputError, MemoryError:
        raise
    except Exception:  # openpyxl has no error of its own for a malformed part
        raise DamagedInputError(
            "the workbook is cut off or corrupt. Copy or export it again"
        ) from None


def _not_a_workbook() -> DamagedInputError:
    return DamagedInputError(
        "it is not an xlsx workbook, or it has a password. Save it again without one"
    )
