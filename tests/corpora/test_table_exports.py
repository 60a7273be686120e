"""Tables as REDCap, Qualtrics and SPSS write them."""

import csv
import io
import re
import struct

import pandas as pd
import pyreadstat
import pytest

from evimood.errors import EvimoodError
from support.miniatures import write_workbook
from support.studies import corpus_at, write

REPEATING = "record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,"
TWICE = "1,pre,,,f,,,,\n1,pre,phq,1,,1,0,a,\n1,pre,phq,2,,1,0,b,\n1,pre,drugs,3,,,,,x\n"
PHQ = [f"phq{number}" for number in range(1, 10)]


def redcap(folder, rows, visit="redcap_event_name", **settings):
    path = write(folder / "export.csv", f"{REPEATING}gender,q1,q2,text,drug\n{rows}")
    columns = {"subject": "record_id"} | ({"visit": visit} if visit else {})
    return corpus_at(
        path, scale="0-6", columns=columns, items={"columns": ["q1", "q2"]}, **settings
    )


def visits(corpus):
    return [(r.visit, r.score, r.text, r.gender) for r in corpus.recordings]


@pytest.mark.parametrize(
    "rows",
    [
        "1,pre,,,f,,,,\n1,pre,phq,1,,1,2,,\n",
        "1,pre,,,f,1,2,,\n1,pre,drugs,1,,,,,x\n",
        "1,pre,,,f,1,2,,\n1,pre,drugs,1,,,,,x\n1,pre,drugs,2,,,,,y\n1,later,drugs,1,,,,,z\n",
        "1,pre,NA,NA,f,NA,NA,NA,NA\n1,pre,phq,1,NA,1,2,NA,NA\n1,pre,phq,2,NA,NA,NA,NA,NA\n",
    ],
)
def test_repeating_forms_give_one_recording_for_each_visit(tmp_path, rows):
    write(tmp_path / "1_pre.wav", "")
    corpus = redcap(tmp_path, rows, files={"audio": "{subject}_{visit}.wav"})
    assert visits(corpus) == [("pre", 3, None, "female")]
    assert corpus.recordings[0].audio.name == "1_pre.wav"


def test_a_repeating_form_of_recordings_shares_the_visits_score(tmp_path):
    corpus = redcap(tmp_path, "1,pre,,,f,1,2,,\n1,pre,diary,1,,,,None,\n1,pre,diary,2,,,,b,\n")
    assert visits(corpus) == [("pre", 3, "None", "female"), ("pre", 3, "b", "female")]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"repeats": "visits"}, [("pre_1", "a"), ("pre_2", "b")]),
        ({"repeats": "first"}, [("pre", "a")]),
        ({"repeats": "last"}, [("pre", "b")]),
        ({"visit": "redcap_repeat_instance"}, [("1", "a"), ("2", "b")]),
    ],
)
def test_a_repeated_score_is_read_as_asked(tmp_path, settings, expected):
    corpus = redcap(tmp_path, TWICE, **settings)
    assert visits(corpus) == [(visit, 1, text, "female") for visit, text in expected]


def test_repeats_with_no_visit_column_are_told_apart_by_their_scores(tmp_path):
    corpus = redcap(tmp_path, "1,,,1,,1,0,a,\n1,,,2,,2,0,b,\n", visit=None)
    assert visits(corpus) == [("1_1", 1, "a", None), ("1_2", 2, "b", None)]


@pytest.mark.parametrize(
    ("rows", "settings", "expected"),
    [
        (TWICE, {}, "rows 3 and 4 repeat the form phq within one visit of 1. Set `repeats`"),
        (TWICE, {"visit": None}, "rows 3 and 4 repeat the form phq"),
        ("1,pre,,1,,1,0,a,\n1,pre,,2,,,,b,\n", {}, "rows 2 and 3 repeat the event"),
        (
            "1,pre,,,,1,1,a,\n1,pre,phq,1,,1,0,,\n",
            {},
            "rows 2 and 3 give one visit of 1 the scores",
        ),
        ("1,pre,,,7,,,,\n1,pre,phq,1,,1,0,a,\n", {}, "row 2: gender '7' is a code"),
        (
            "1,pre,,,,,,a,\n1,pre,phq,1,,1,0,,\n1,pre,phq,2,,2,0,,\n",
            {"repeats": "visits"},
            "row 2 could belong to any of 2 visits",
        ),
    ],
)
def test_repeats_are_never_merged_in_silence(tmp_path, rows, settings, expected):
    with pytest.raises(EvimoodError, match=re.escape(expected)) as caught:
        redcap(tmp_path, rows, **settings)
    assert "export.csv" in str(caught.value)


def test_an_export_with_labels_loads(tmp_path):
    text = (
        f"Record ID,Event Name,Repeat Instrument,Repeat Instance,Sex,Dx (choice=MDD),Diary,"
        f"{','.join(PHQ)},Complete?,Complete?\n"
        f"1,Baseline,,,Male,Unchecked,x{',' * 9},Complete,\n"
        f"1,Baseline,PHQ-9,1,,,{',Several days' * 9},,Complete\n"
    )
    columns = {"subject": "Record ID", "visit": "Event Name", "gender": "Sex", "text": "Diary"}
    settings = {"scale": "phq9", "items": {"columns": PHQ}}
    path = write(tmp_path / "export.csv", text)
    corpus = corpus_at(path, columns=columns | {"label": "Dx (choice=MDD)"}, **settings)
    assert visits(corpus) == [("Baseline", 9, "x", "male")]
    assert corpus.recordings[0].label == 0
    with pytest.raises(EvimoodError, match="two columns are named 'complete"):
        corpus_at(path, columns=columns | {"label": "Complete?"}, **settings)


@pytest.mark.parametrize(("column", "label"), [("dx___1", 1), ("dx____1", 0)])
def test_checkboxes_for_1_and_minus_1_are_two_columns(tmp_path, column, label):
    path = write(tmp_path / "export.csv", "subject,text,dx___1,dx____1\n1,x,1,0")
    assert corpus_at(path, columns={"label": column}).recordings[0].label == label


QUESTIONS = ["Start Date", "Your study code", "Describe your week"]
IMPORT_IDS = ['{"ImportId":"startDate","timeZone":"Z"}', *['{"ImportId":"QID1_TEXT"}'] * 2]
RESPONSES = [["2024-01-02 10:00:00", "P1", "Slow"], ["2024-01-03 11:00:00", "P2", "Busy"]]


def survey(path, rows):
    if path.suffix == ".xlsx":
        write_workbook(path, rows)
    else:
        is_tsv, saved = path.suffix == ".tsv", io.StringIO()
        csv.writer(saved, delimiter="\t" if is_tsv else ",").writerows(rows)
        write(path, saved.getvalue().encode("utf-16" if is_tsv else "utf-8"))
    return corpus_at(path, columns={"subject": "pid", "text": "Q1"})


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@pytest.mark.parametrize("headings", [[QUESTIONS, IMPORT_IDS], [QUESTIONS], [IMPORT_IDS], []])
def test_qualtrics_headings_are_no_subjects(tmp_path, suffix, headings):
    corpus = survey(tmp_path / f"a{suffix}", [["StartDate", "pid", "Q1"], *headings, *RESPONSES])
    assert [(r.subject, r.text) for r in corpus.recordings] == [("P1", "Slow"), ("P2", "Busy")]


def test_a_survey_cut_down_to_its_questions(tmp_path):
    rows = [row[1:] for row in (["", "pid", "Q1"], QUESTIONS, IMPORT_IDS, *RESPONSES)]
    assert survey(tmp_path / "a.csv", rows).subjects() == {"P1", "P2"}
    del rows[2]
    assert "Row 2 is read as the subject 'Your study" in survey(tmp_path / "a.xlsx", rows).notes[0]


def spss(folder, wordings, **settings):
    cases = {"subject": [7, 8], "text": ["café", "UNK"], "gender": [2, 9], "age": [34, 90]}
    cases |= {"label": [1, 2], **{item: [2, 4] for item in PHQ}, "phq9": [1, -99]}
    pyreadstat.write_sav(
        pd.DataFrame(cases),
        folder / "a.sav",
        variable_value_labels={
            "gender": {1: "Male", 2: "Female", 9: "Refused"},
            "age": {90: "90 or older"},
            "label": {1: "Yes", 2: "No"},
            **{item: dict(enumerate(wordings, 1)) for item in PHQ},
        },
        missing_ranges={"text": ["UNK"], "gender": [9], "phq9": [{"lo": -99, "hi": -90}]},
        variable_format={"subject": "N3"},
    )
    items = {"columns": PHQ, "most_missing": 1, **settings}
    return corpus_at(folder / "a.sav", scale="phq9", items=items)


def test_spss_labels_and_missing_values_are_read(tmp_path):
    corpus = spss(
        tmp_path, ["Not at all", "Several days", "More than half the days", "Nearly every day"]
    )
    assert [(r.subject, r.text, r.gender, r.age, r.label, r.score) for r in corpus.recordings] == [
        ("007", "café", "female", 34, 1, 8),
        ("008", None, None, None, 0, 27),
    ]


def test_spss_codes_are_read_unless_every_label_is_known(tmp_path):
    wordings = ["Never", "Several days", "Often", "Nearly every day"]
    with pytest.raises(EvimoodError, match="labels the answers of phq1 from 1"):
        spss(tmp_path, wordings)
    assert [r.score for r in spss(tmp_path, wordings, lowest=1).recordings] == [8, 27]


def test_a_cut_spss_file_says_so(tmp_path):
    spss(tmp_path, [], lowest=1)
    path = write(tmp_path / "a.sav", (tmp_path / "a.sav").read_bytes()[:-20])
    with pytest.raises(EvimoodError, match=r"a\.sav: it is cut off"):
        corpus_at(path)


def test_an_spss_file_that_crashes_its_library_says_so(tmp_path):
    path = tmp_path / "a.sav"
    labels = {"subject": {1: "Someone"}}
    pyreadstat.write_sav(pd.DataFrame({"subject": [1]}), path, variable_value_labels=labels)
    # The labels' record is followed by its type, a count and the position of their variable.
    intact, corrupt = (b"Someone" + struct.pack("=3i", 4, 1, position) for position in (1, 2**30))
    write(path, path.read_bytes().replace(intact, corrupt))
    with pytest.raises(EvimoodError, match=r"a\.sav: it is cut off, corrupt"):
        corpus_at(path)
