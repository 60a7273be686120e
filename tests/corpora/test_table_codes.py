import re

import pytest
from openpyxl import load_workbook

from evimood.errors import EvimoodError
from support.miniatures import write_workbook
from support.studies import corpus_at, write


def read(folder, content, **settings):
    return corpus_at(write(folder / "table.csv", content), scale="phq9", **settings)


def test_declared_codes_and_errors_are_missing_in_every_column(tmp_path):
    text = (
        "subject,text,audio,score,label,age,gender\n"
        "999,-99,UNK,999,-99.00,999,-9\n"
        "P2,#NAME?,#REF!,#NULL!,#N/A,#VALUE!,unk\n"
        "P3,None,a.wav,0,0,34,f\n"
        "P4,n/a,, ,,,\n"
    )
    corpus = read(tmp_path, text, missing_codes=[-99, -9, 999, "UNK"])
    columns = ("subject", "text", "score", "label", "age", "gender")
    assert [[getattr(r, column) for column in columns] for r in corpus.recordings] == [
        ["999", None, None, None, None, None],
        ["P2", None, None, None, None, None],
        ["P3", "None", 0, 0, 34, "female"],
        ["P4", None, None, None, None, None],
    ]
    assert [bool(r.audio) for r in corpus.recordings] == [False, False, True, False]
    assert "2 in score" in corpus.notes[0]


def test_a_code_can_be_for_one_column(tmp_path):
    text = "subject,text,score,age,gender\nP1,x,99,99,9\nP2,y,9,-1,f"
    codes = {"score": 99, "gender": [9], "all": [-1]}
    recordings = read(tmp_path, text, missing_codes=codes).recordings
    assert [(r.score, r.age, r.gender) for r in recordings] == [
        (None, 99, None),
        (9, None, "female"),
    ]


@pytest.mark.parametrize(
    ("column", "cell"),
    [("age", "999"), ("age", "-99"), ("age", "UNK"), ("gender", "-9"), ("score", "-99")],
)
def test_an_undeclared_code_is_refused(tmp_path, column, cell):
    with pytest.raises(EvimoodError, match=f"row 2: {column} '{cell}' .* `missing_codes`"):
        read(tmp_path, f"subject,text,{column}\nP1,x,{cell}")


def test_an_inexact_age_is_reported_and_the_run_goes_on(tmp_path):
    corpus = read(tmp_path, "subject,text,age\nP1,a,90+\nP2,b,>89\nP3,c,25-34\nP4,d,41")
    assert [r.age for r in corpus.recordings] == [None, None, None, 41]
    assert "unusable, and read as missing: '90+' in row 2, '>89' in row 3" in corpus.notes[0]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("#N/A;1", "subject '#N/A' is a spreadsheet's error, not an id"),
        ("P1;#REF!", "visit '#REF!' is a spreadsheet's error"),
        ("1.23457E+11;1", "subject '1.23457E+11' is a rounded number, not an id"),
        ("1,23457E+11;1", "is a rounded number"),
        ("-99;1", "row 2 has no subject"),
    ],
)
def test_what_a_spreadsheet_left_is_no_id(tmp_path, row, expected):
    with pytest.raises(EvimoodError, match=re.escape(expected)):
        read(tmp_path, f"subject;visit;text\n{row};x", missing_codes=[-99])


@pytest.mark.parametrize(
    ("rounded", "shown_as"), [(1234567890123450000, "General"), (123457000000, "0.00E+00")]
)
def test_a_workbooks_long_id_is_read_only_if_whole(tmp_path, rounded, shown_as):
    path = write_workbook(tmp_path / "a.xlsx", [["subject", "text"], [123456789012, "x"]])
    assert corpus_at(path).subjects() == {"123456789012"}
    workbook = load_workbook(path)
    workbook.active["A2"] = rounded
    workbook.active["A2"].number_format = shown_as
    workbook.save(path)
    with pytest.raises(EvimoodError, match="is a rounded number"):
        corpus_at(path)


def test_a_score_that_was_never_calculated_is_refused(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", [["subject", "text", "sum"], ["P1", "x", "=2+3"]])
    assert corpus_at(path).subjects() == {"P1"}
    with pytest.raises(EvimoodError, match=r"a\.xlsx: row 2: sum is a formula"):
        corpus_at(path, scale="phq9", columns={"score": "sum"})


@pytest.mark.parametrize(("encoding", "words"), [("cp1252", "café"), ("gbk", "我最近睡不着")])
def test_a_legacy_encoding_is_read_once_it_is_named(tmp_path, encoding, words):
    content = f"subject,text\r\nP1,{words}\r\n".encode(encoding)
    with pytest.raises(EvimoodError, match="`encoding`"):
        read(tmp_path, content)
    assert read(tmp_path, content, encoding=encoding).recordings[0].text == words
