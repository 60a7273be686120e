import re
import unicodedata

import pytest

from evimood.errors import EvimoodError
from support.access import refusing_access
from support.studies import corpus_at, write


def recordings_of(folder, text, **settings):
    return corpus_at(write(folder / "table.csv", text), **{"scale": "phq9", **settings}).recordings


def test_ids_stay_text_and_the_label_comes_from_the_cutoff(tmp_path):
    text = "subject,audio,score,gender\n007,media\\a.wav,10,F\n7.0,b.wav,9.5,\nNA,c.wav,,male\n"
    rows = [r.as_row() for r in recordings_of(tmp_path, text)]
    assert [(r["subject"], r["score"], r["label"], r["gender"]) for r in rows] == [
        ("007", 10, 1, "female"),
        ("7", 9.5, 0, None),
        ("NA", None, None, "male"),
    ]
    assert rows[0]["audio"] == str(tmp_path / "media" / "a.wav")


def test_without_visits_rows_with_one_outcome_are_one_visit(tmp_path):
    text = "subject,text,score\na,one,3\na,two,\nb,three,4\nb,four,12\n"
    ids = [(r.visit, r.recording, r.score) for r in recordings_of(tmp_path, text)]
    assert ids == [("a", "a_1", 3), ("a", "a_2", 3), ("b_1", "b_1", 4), ("b_2", "b_2", 12)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("subject,text,score\na,x,28", "row 2: score '28' is outside the scale, 0 to 27"),
        ("subject,text,score\na,x,-99", "row 2: score '-99' is outside"),
        ("subject,text,score\na,x,high", "row 2: score 'high' is not a number"),
        ("subject,text,label\na,x,2", "row 2: label '2' is neither 1 nor 0"),
        ("subject,text,gender\na,x,1", "row 2: gender '1' is a code"),
        ("subject,text\na,x\nb,y\na,x", "rows 2 and 4 are the same"),
        ("subject,text\n,x", "row 2 has no subject"),
        ("subject,text\nP1,x\np1,y", "rows 2 and 3 spell the subject 'P1' and 'p1'"),
        ("subject,visit,text,score\na,1,x,3\na,1,y,4", "rows 2 and 3 give a the scores 3 and 4"),
        (
            "subject,text,split\na,x,train\na,y,test",
            "rows 2 and 3 give a the splits train and test",
        ),
        ("subject,text,split\na,x,train\nb,y,", "row 3 has no split"),
        ("subject,recording,text\na,q1,x\nb,q1,y", "rows 2 and 3 are both recording 'q1'"),
        ("subject,score\na,3", "needs a column named audio"),
        ("subject,text\n", "holds no recordings"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, text, expected):
    with pytest.raises(EvimoodError, match=re.escape(expected)) as caught:
        recordings_of(tmp_path, text)
    assert "table.csv" in str(caught.value)


def test_scores_need_a_scale_and_a_corpus_needs_its_drive(tmp_path):
    with pytest.raises(EvimoodError, match="scores but no scale"):
        recordings_of(tmp_path, "subject,text,score\na,x,3", scale=None)
    with pytest.raises(EvimoodError, match="mount its drive"):
        corpus_at(tmp_path / "unmounted" / "table.csv")


def test_a_corpus_behind_a_closed_folder_is_not_called_missing(tmp_path):
    table = write(tmp_path / "closed" / "table.csv", "subject,text\na,x")
    with refusing_access(table.parent), pytest.raises(PermissionError):
        corpus_at(table)


def test_a_clinics_export_loads_through_settings_alone(tmp_path):
    text = (
        "record_id,redcap_event_name,sex,q1,q2,q3\n"
        "1,baseline_arm_1,2,1,2,3\n"
        "1,week_6_arm_1,,1,,2\n"
        "10,baseline_arm_1,1,,,3\n"
        "11,baseline_arm_1,1,0,0,0\n"
    )
    for name in (
        "1_baseline_arm_1_free",
        "1_baseline_arm_1_read",
        "1_week_6_arm_1_free",
        "10_baseline_arm_1_free",
        "12_baseline_arm_1_free",
    ):
        write(tmp_path / "audio" / f"{name}.wav", "")
    corpus = corpus_at(
        write(tmp_path / "export.csv", text),
        scale="0-9",
        columns={"subject": "record_id", "visit": "redcap_event_name", "gender": "sex"},
        files={"audio": "audio/{subject}_{visit}_{task}.wav"},
        items={"columns": ["q1", "q2", "q3"], "most_missing": 1},
        gender_codes={1: "male", 2: "female"},
    )
    assert [(r.recording, r.score, r.gender, bool(r.audio)) for r in corpus.recordings] == [
        ("1_baseline_arm_1_free", 6, "female", True),
        ("1_baseline_arm_1_read", 6, "female", True),
        ("1_week_6_arm_1_free", 4.5, "female", True),
        ("10_baseline_arm_1_free", None, "male", True),
        ("11_baseline_arm_1", 0, "male", False),
    ]
    unmatched_rows, unmatched_files = corpus.notes
    assert unmatched_rows.endswith("5 (11).")
    assert unmatched_files.endswith("audio/12_baseline_arm_1_free.wav.")


def test_a_wildcard_does_not_give_one_subject_anothers_file(tmp_path):
    for name in ("1 interview.wav", "12 interview.wav"):
        write(tmp_path / name, "")
    (recording,) = recordings_of(tmp_path, "subject\n1", files={"audio": "{subject}*.wav"})
    assert recording.audio.name == "1 interview.wav"


def test_a_misspelt_task_in_a_filter_is_refused(tmp_path):
    with pytest.raises(EvimoodError, match="Did you mean 'free'"):
        recordings_of(tmp_path, "subject,task,text\na,free,x", filters={"text": {"tasks": "fre"}})


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_an_accent_matches_however_the_files_name_stores_it(tmp_path, form):
    file = write(tmp_path / unicodedata.normalize(form, "Zoë.wav"), "sound")
    (named,) = recordings_of(tmp_path, f"subject,audio\nZoë,{file.name}")
    (joined,) = recordings_of(tmp_path, "subject\nZoë", files={"audio": "{subject}.wav"})
    assert named.audio.path.samefile(file)
    assert joined.audio.path.samefile(file)


@pytest.mark.parametrize("spelling", ["PRE", "pre.", "ｐｒｅ"])
def test_visits_that_look_alike_are_reported(tmp_path, spelling):
    path = write(tmp_path / "table.csv", f"subject,visit,text\na,pre,x\na,{spelling},y")
    assert f"'pre' and '{spelling}' are read as different visits" in corpus_at(path).notes[0]
