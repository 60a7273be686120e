"""Leaving out the rows that Qualtrics writes between the header and the responses."""

import re
from dataclasses import replace

from evimood.media.tables import Row, Table, column_key, is_missing

_IMPORT_ID = re.compile(r"""\{.*["']ImportId["']\s*:""")
# Qualtrics's metadata columns, with their wording in the second row. A response has digits in them.
_WORDINGS = {
    "startdate": "start_date",
    "enddate": "end_date",
    "recordeddate": "recorded_date",
    "responseid": "response_id",
    "progress": "progress",
    "duration_(in_seconds)": "duration_(in_seconds)",
    "sc0": "score",
}


def without_headings(table: Table, subject: str, notes: list[str]) -> Table:
    """CSV and TSV have a row of questions and one of import ids. A workbook lacks the second."""
    top = table.rows[:2]
    count = next((n for n, row in enumerate(top, 1) if _holds_import_ids(row)), 0)
    if not count and top and _holds_questions(top[0], subject):
        count = 1
    if not count:
        if _may_start_with_questions(table, subject):
            notes.append(
                f"Row {top[0].number} is read as the subject {top[0][subject]!r}. "
                "If it holds the wording of the questions, delete it."
            )
        return table
    numbers = " and ".join(str(row.number) for row in top[:count])
    notes.append(f"Left out as part of the header: row{'s' * (count > 1)} {numbers}.")
    headings = [row.cells for row in top[:count]]  # joined exports repeat them further down
    return replace(table, rows=[row for row in table.rows if row.cells not in headings])


def _holds_import_ids(row: Row) -> bool:
    filled = [cell for cell in row.cells.values() if cell]
    return 2 * sum(bool(_IMPORT_ID.match(cell)) for cell in filled) > len(filled)


def _holds_questions(row: Row, subject: str) -> bool:
    if row[subject].casefold() == subject.casefold():  # embedded data is described by its name
        return True
    cells = {column: row[column] for column in _WORDINGS if not is_missing(row[column])}
    is_translated = len(cells) >= 4 and not any(map(str.isdecimal, "".join(cells.values())))
    return is_translated or any(column_key(cells[name]) == _WORDINGS[name] for name in cells)


def _may_start_with_questions(table: Table, subject: str) -> bool:
    """A guess, for an export that has none of the metadata columns."""
    has_spaces = [" " in row[subject] for row in table.rows]
    is_survey = any(re.match(r"q(id)?\d", column) for column in table.columns)
    return is_survey and has_spaces[:1] == [True] and sum(has_spaces) == 1 < len(has_spaces)
