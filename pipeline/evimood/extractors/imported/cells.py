"""The cells of a delimited file of features, as R, pandas, NumPy and spreadsheets write them."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.tables import is_missing, parse_number, plain_digits

_HEADER_WITHIN_LINES = 30
_SEPARATORS = "\t;,| "  # a comma may be a decimal mark, and a space may follow any other
_POINT_DECIMAL, _COMMA_DECIMAL = r"^[+-]?\d*\.\d+([eE].+)?$", r"^[+-]?\d+,\d+([eE].+)?$"
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
# One number in round brackets is an accountant's negative, and no vector.
_VECTOR = r"^(\[+\s*([-+.]*\d|np\.)|c?\(\s*[-+.]*\d[^)]*, )"
_UNDEFINED = {"<na>", "--undefined--", "inf", "+inf", "-inf", "infinity", "-infinity"}


@dataclass(frozen=True)
class Cells:
    names: list[str]
    columns: list[pa.Array]
    first_line: int = 1  # the number of the first row of values
    has_decimal_commas: bool = False


def split_cells(text: str) -> Cells:
    """Every column is text. With no header, the columns are named by position, from 0."""
    text = re.sub(r"\r*\n|\r", "\n", text).rstrip("\x1a \n") + "\n"
    csv.field_size_limit(limits.TABLE_BYTES)
    separator, start, rows = max((_leading_rows(text, s) for s in _SEPARATORS), key=_plausibility)
    if not rows:
        raise DamagedInputError("it has no rows. Export it again")
    names, has_header = _names([cell.strip() for cell in rows[0]], rows[1:])
    body = text.split("\n", start + has_header)[-1]
    if separator == " ":
        body = re.sub(r"(?m)^ +| +$|(?<= ) +", "", body)
    columns = _columns(body, separator, len(names), start + has_header)
    return Cells(names, columns, start + has_header + 1, _has_decimal_commas(columns, separator))


def numbers(cells: pa.Array, name: str, table: Cells) -> np.ndarray | None:
    """NaN where a value is missing. None for a column of text."""
    if not table.has_decimal_commas:
        try:
            return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            pass
    encoded = pc.fill_null(cells, "").dictionary_encode()
    spellings, positions = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    values, faults = np.full(len(spellings), np.nan), {}
    for position, cell in enumerate(spellings):
        try:
            values[position] = _number(cell, table.has_decimal_commas)
        except ValueError as error:
            faults[position] = error
    if not faults:
        return values[positions]
    # Words can include a few numbers. An ambiguous number is no word.
    words = [position for position in faults if not re.match(_MAYBE_THOUSANDS, spellings[position])]
    if np.isin(positions, words).sum() > (~np.isnan(values[positions])).sum():
        return None
    position, fault = next(iter(faults.items()))
    line = table.first_line + int(np.argmax(positions == position))
    raise DamagedInputError(f"row {line}: {name} {spellings[position][:40]!r} {fault}")


def vector(cell: str | None) -> list[float] | None:
    """Of a cell such as `[0.1, 0.2]`, NumPy's `[0.1 0.2]` or R's `c(0.1, 0.2)`."""
    if cell is None or is_missing(cell):
        return None
    if "..." in cell:
        raise DamagedInputError(
            "its vectors were shortened with '...' when it was saved. Save it as Parquet"
        )
    try:
        inner = re.sub(r"np\.float\d+|^c|[\[\]()]", " ", cell)
        return [_number(part, False) for part in re.split(r"[,;\s]+", inner.strip())]
    except ValueError:
        raise DamagedInputError(
            f"{cell[:40]!r} is not a list of numbers. Write it as in [0.1, 0.2]"
        ) from None


def holds_vectors(cells: pa.Array) -> bool:
    return (pc.mean(pc.match_substring_regex(cells, _VECTOR)).as_py() or 0) > 0.5


def _number(cell: str, has_decimal_commas: bool) -> float:
    if is_missing(cell) or cell.casefold() in _UNDEFINED:
        return np.nan
    if cell.casefold() in {"true", "false"}:
        return float(cell.casefold() == "true")
    if has_decimal_commas and re.match(_MAYBE_THOUSANDS, cell):
        if "." in cell:
            raise ValueError("could have a decimal or a thousands point. Write it with a comma")
        return float(plain_digits(cell))
    if re.fullmatch(r"[+-]?[\d.,]+[eE][+-]\d{3}", cell):
        return float(plain_digits(cell))
    number = parse_number(cell)
    return np.nan if number is None else number


def _is_number(cell: str) -> bool:
    try:
        return not np.isnan(_number(cell.strip().replace(",", "."), False))
    except ValueError:
        return False


Split = tuple[str, int, list[list[str]]]  # a separator, the lines above the table, its first rows


def _leading_rows(text: str, separator: str) -> Split:
    """Without any title above the table."""
    lines = (line.strip(" \n") + "\n" for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    starts, rows, line = [], [], 0
    for row in islice(reader, _HEADER_WITHIN_LINES):
        if any(row) and not row[0].startswith("sep="):
            starts.append(line)
            rows.append(row)
        line = reader.line_num
    first = next((n for n in range(len(rows)) if not _is_title(rows[n], rows[n + 1 :])), 0)
    return separator, starts[first] if rows else 0, rows[first:]


def _is_title(row: list[str], below: list[list[str]]) -> bool:
    """A comment or a short line, with a header somewhere below it."""
    header = next(filter(_is_header, below[:-1]), None)
    if header is None:
        return False
    cells = sum(map(bool, row))
    return row[0].startswith("#") or cells == 1 or cells < sum(map(bool, header)) - 1


def _is_header(row: list[str]) -> bool:
    names = list(filter(None, row))
    return len(names) > 1 and all(re.match(r"[^\W\d]", n) and not is_missing(n) for n in names)


def _plausibility(split: Split) -> int:
    """A separator fits if it parts the first row, and the next one into as many cells."""
    separator, _, rows = split
    if not rows or len(rows[0]) < 2:
        return int(separator == ";")  # one column, which may have decimal commas
    is_even = len(rows) == 1 or len(rows[1]) - len(rows[0]) in {0, 1}
    return 3 if is_even else 0 if separator == " " else 2


def _names(first: list[str], below: list[list[str]]) -> tuple[list[str], bool]:
    """The columns' names, and whether the first row holds them."""
    first[0] = first[0].removeprefix("#").strip()  # as NumPy marks a header
    named = [name for name in first if name]
    are_positions = any(named == [str(n + base) for n in range(len(named))] for base in (0, 1))
    numeric = [cell for cell in first if _is_number(cell)]
    has_names = all(map(str.isdecimal, numeric)) and any(
        not (_is_number(cell) or is_missing(cell)) for cell in first
    )
    if has_names or (are_positions and below):
        has_row_names = bool(below) and len(below[0]) == len(first) + 1 and _are_row_names(below)
        return [""] * has_row_names + first, True  # R's write.table gives those no heading
    if len(first) == 1 or not all(_is_number(cell) or is_missing(cell) for cell in first):
        raise DamagedInputError("its first row does not name the columns. Add a header row")
    return list(map(str, range(len(first)))), False


def _are_row_names(rows: list[list[str]]) -> bool:
    """Rather than the first half of a number with a decimal comma."""
    firsts = [row[0] for row in rows]
    return firsts == [str(n + 1) for n in range(len(rows))] or not any(map(_is_number, firsts))


def _columns(body: str, separator: str, width: int, lines_above: int) -> list[pa.Array]:
    if not body.strip():
        raise DamagedInputError("it has a header and no values. Export it again")
    names, uneven = list(map(str, range(width))), []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f"{separator} "):
            uneven.append(row)
        return "skip"

    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, invalid_row_handler=note
    )
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), strings_can_be_null=True
    )
    try:
        table = pyarrow.csv.read_csv(io.BytesIO(body.encode()), reading, parsing, as_text)
    except pa.ArrowInvalid:
        raise DamagedInputError("its rows cannot be told apart. Check its double quotes") from None
    for row in uneven:
        raise DamagedInputError(
            f"row {lines_above + row.number} has {row.actual_columns} cells, but the first row has "
            f"{width}. Export it again, with double quotes around any cell that holds the separator"
        )
    return [pc.utf8_trim(column.combine_chunks(), ' "\t\u00a0') for column in table.columns]


def _has_decimal_commas(columns: list[pa.Array], separator: str) -> bool:
    """1,234 and 1.234 are read as the file's other numbers are written."""
    cells = pa.concat_arrays([column[:1000] for column in columns])
    clear = cells.filter(pc.invert(pc.match_substring_regex(cells, _MAYBE_THOUSANDS)))

    def count(values: pa.Array, pattern: str) -> int:
        return pc.sum(pc.match_substring_regex(values, pattern)).as_py() or 0

    commas, points = count(clear, _COMMA_DECIMAL), count(clear, _POINT_DECIMAL)
    if commas or points:
        return commas > points
    return separator == ";" and bool(count(cells, _COMMA_DECIMAL))
