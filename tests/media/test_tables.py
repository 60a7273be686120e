import csv
import io
import re
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.tables import is_missing, parse_number, read_table
from support.miniatures import write_workbook
from support.studies import write

CLEAN = [{"subject": "007", "text": "fine, thanks"}, {"subject": "8", "text": "café"}]


def cells_of(path, **options):
    table = read_table(Source(path), lambda names: "subject" in names, "subject", **options)
    return [{name: row[name] for name in ("subject", "text")} for row in table.rows]


@pytest.mark.parametrize(
    "text",
    [
        'subject,text\n007,"fine, thanks"\n8,café\n',
        '\ufeffSubject , TEXT\r\n007, "fine, thanks" \r\n\r\n,\r\n 8\u00a0,café',
        "sep=;\nsubject;text\r\r\n007;fine, thanks\r\r\n8;café",
        "Exported today\n\nsubject\ttext\t\r007\tfine, thanks\t\r8\tcafe\u0301\t\r",
        ',subject,text\n0,007,"fine, thanks"\n,subject,text\n1,8,café,,\n\x1a',
    ],
)
def test_saved_forms_read_like_the_clean_one(tmp_path, text):
    assert cells_of(write(tmp_path / "table.csv", text)) == CLEAN


def test_a_workbook_is_read_as_excel_shows_it(tmp_path):
    rows = [["Title"], ["subject", "text"], [7, "fine, thanks"], [8.0, "café"]]
    path = write_workbook(tmp_path / "table.xlsx", [["Read me"]], rows)
    workbook = load_workbook(path)
    workbook["Sheet2"]["A3"].number_format = "000"
    workbook.save(path)
    assert cells_of(path) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "subject,text\n1,fine, thanks", "row 2 has 3 cells"),
        ("a.csv", 'subject,text\n1,"open\n2,next\n3,last', "quote on line 2 is never closed"),
        ("a.csv", 'subject,text\n1,"open\n2,"next"\n', "quote on line 2 is never closed"),
        ("a.csv", "subject,text,Text\n", "two columns are named 'text'"),
        ("a.csv", "subject,text\n1,café".encode("cp1252"), "not UTF-8"),
        ("a.csv", "subject,text\n1,a".encode("utf-16-le"), "not UTF-8"),
        ("a.csv", "id,text\n1,a", "no row names the columns"),
        ("a.csv", "", "empty"),
        ("a.xlsx", "subject,text", "not an xlsx workbook"),
        ("a.xls", "subject,text", "Save it as xlsx or CSV"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(tmp_path, name, content, cause):
    with pytest.raises(DamagedInputError, match=cause):
        cells_of(write(tmp_path / name, content))


def test_an_oversized_table_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.TABLE_BYTES + 2**20)
    with pytest.raises(DamagedInputError, match="over the limit of 256 MiB"):
        cells_of(tmp_path / "huge.csv")


@given(
    texts=st.lists(st.text("ab ,;|\"\t\n'=é好"), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_any_cell_survives_any_separator(tmp_path, texts, separator, ending):
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=separator, lineterminator=ending)
    writer.writerows([["subject", "text"], *enumerate(texts)])
    texts_read = [row["text"] for row in cells_of(write(tmp_path / "any.csv", saved.getvalue()))]
    assert texts_read == [unicodedata.normalize("NFC", text.strip()) for text in texts]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("15,62", 15.62),
        ("0,125", 0.125),
        ("−3", -3),
        ("1e1", 10),
        ("１２．５", 12.5),
        ("1.209,5", 1209.5),
        ("1,209.5", 1209.5),
        ("NA", None),
    ],
)
def test_numbers(cell, number):
    assert parse_number(cell) == number


@pytest.mark.parametrize("cell", ["1,234", "inf", "1_0", "12 points", "1.2.3"])
def test_ambiguous_numbers_are_refused(cell):
    with pytest.raises(ValueError, match="Write"):
        parse_number(cell)


def edited(path, pattern, replacement, part="xl/worksheets/sheet1.xml"):
    """The workbook with its XML changed, as another program would have written it."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part], count = re.subn(pattern, replacement, parts[part])
    assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(tmp_path, state):
    header = ["subject", "text"]
    path = write_workbook(tmp_path / "a.xlsx", [header, [1, "old"]], [header, [1, "new"]])
    workbook = load_workbook(path)
    workbook["Sheet1"].sheet_state = state
    workbook.save(path)
    assert cells_of(path)[0]["text"] == "new"
    assert cells_of(path, sheet="Sheet1")[0]["text"] == "old"


@pytest.mark.parametrize("saved", [b"<v/>", b"<v>0</v>"])
def test_a_formula_with_no_result_matters_only_where_it_is_read(tmp_path, saved):
    path = write_workbook(tmp_path / "a.xlsx", [["subject", "text"], [1, "=1+2"]])
    edited(path, rb"<v ?/>|<v></v>", saved)
    assert cells_of(path, wanted=["subject"])[0]["subject"] == "1"
    with pytest.raises(DamagedInputError, match="row 2: text is a formula with no saved result"):
        cells_of(path, wanted=["text"])


@pytest.mark.parametrize(("kind", "result"), [("n", "3"), ("n", "0"), ("str", "")])
def test_a_formula_gives_its_saved_result(tmp_path, kind, result):
    path = write_workbook(tmp_path / "a.xlsx", [["subject", "text"], [1, "=1+2"]])
    cell = f'<c r="B2" t="{kind}"><f>1+2</f><v>{result}</v></c>'
    edited(path, rb'<c r="B2".*?</c>', cell.encode())
    edited(path, rb'fullCalcOnLoad="1"', b"", "xl/workbook.xml")
    assert cells_of(path, wanted=["text"])[0]["text"] == result


@pytest.mark.parametrize("damage", ["flipped bit", "cut file", "cut sheet", "bad number"])
def test_a_damaged_workbook_says_so(tmp_path, damage):
    path = write_workbook(tmp_path / "a.xlsx", [["subject", "text"], [12345, "a"]])
    changes = {"cut sheet": (rb"345.*", b""), "bad number": (rb"12345", b"12x45")}
    content = edited(path, *changes.get(damage, (rb"12345", b"12345"))).read_bytes()
    damaged = {"flipped bit": content.replace(b"12345<", b"12344<"), "cut file": content[:-200]}
    with pytest.raises(DamagedInputError, match="cut off or corrupt"):
        cells_of(write(path, damaged.get(damage, content)))


@pytest.mark.parametrize("cell", ["#NULL!", "#N/A", "#NAME?", "#DIV/0!", "#WERT!", "#¡VALOR!"])
def test_a_spreadsheets_error_is_missing(cell):
    assert parse_number(cell) is None


def test_words_that_look_like_marks_stay_text(tmp_path):
    rows = cells_of(write(tmp_path / "a.csv", "subject,text\n1,None\n2,-\n3,#HELP!"))
    assert [row["text"] for row in rows] == ["None", "-", "#HELP!"]
    assert not is_missing("#HELP!")
