import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evimood.errors import DamagedInputError
from evimood.media.participant import Dialogue, Selection, UnknownParticipantError, own_words
from evimood.media.sources import Source
from evimood.media.spans import difference, intersection, total_seconds
from evimood.media.transcripts import TRANSCRIPT_SUFFIXES, read_turns
from evimood.media.turns import Turn
from support.studies import write

TURNS = [Turn("How are you?", 1.0, 2.5, "Dr Lee"), Turn("Tired & low.", 62.0, 64.25, "Ann")]
SEGMENTS = [
    {"start": t.start, "end": t.end, "text": f" {t.text}", "speaker": t.speaker} for t in TURNS
]
FORMS = {
    "a.csv": "Start,End,Speaker,Text\n1,2.5,Dr Lee,How are you?\n62,64.25,Ann,Tired & low.",
    "b.csv": "speaker;start time;end time;text\nDr Lee;0:01;0:02,5;How are you?\n"
    "Ann;00:01:02;64,25;Tired & low.",
    "a.srt": "1\r\n00:00:01,000 --> 00:00:02,500\r\nDr Lee: <i>How are</i>\r\nyou?\r\n\r\n"
    "2\r\n00:01:02,000 --> 00:01:04,250\r\nAnn: Tired & low.\r\n",
    "zoom.vtt": "\ufeffWEBVTT\n\n1\n00:00:01.000 --> 00:00:02.500\nDr Lee: How are you?\n\n"
    "2\n00:01:02.000 --> 00:01:04.250\nAnn: Tired &amp; low.\n",
    "teams.vtt": "WEBVTT\n\nNOTE private\n\nid/1-0\n00:01.000 --> 00:02.500 align:start\n"
    "<v Dr Lee>How are you?</v>\n\nid/2-0\n01:02.000 --> 01:04.250\n<v Ann>Tired &amp; low.</v>",
    "a.json": json.dumps({"text": "ignored", "segments": SEGMENTS}),
}
RTTM = "SPEAKER a 1 0.0 3.0 <NA> <NA> S0 <NA> <NA>\nSPEAKER a 1 2.5 3.5 <NA> <NA> S1 <NA> <NA>\n"


def dialogue(folder, name, text, **selection):
    return Dialogue(Source(write(folder / name, text)), Selection(**selection))


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_turns(tmp_path, name):
    assert read_turns(Source(write(tmp_path / name, FORMS[name]))) == TURNS


@pytest.mark.parametrize(
    ("times", "expected"),
    [("2.5;1,212", (2.5, 1212)), ("2,5;1.212", (2.5, 1212)), ("1,100;1,212", (1.1, 1.212))],
)
def test_the_rest_of_the_file_says_whether_a_comma_is_decimal(tmp_path, times, expected):
    path = write(tmp_path / "a.csv", f"start;end;text\n{times};Hi")
    assert read_turns(Source(path)) == [Turn("Hi", *expected)]


def test_one_cue_can_hold_two_speakers(tmp_path):
    cue = "1\n00:00:01,000 --> 00:00:04,000\n- Ann: Tired,\nmostly.\n- Kim: Since when?\n"
    own = dialogue(tmp_path, "a.srt", cue, speakers=("Ann",))
    assert ([turn.text for turn in own.turns()], own.spans()) == (["Tired, mostly."], [])


def test_whispers_own_tsv_is_in_milliseconds(tmp_path):
    path = write(tmp_path / "a.tsv", "start\tend\ttext\n0\t2500\tHello.\n")
    assert read_turns(Source(path)) == [Turn("Hello.", 0, 2.5)]


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("Q: How are you?\nA: Tired.\nAnd low.", ["Q", "A", "A"]),
        ("[00:01] 医生：你好吗\n[00:04] 患者：很累", ["医生", "患者"]),
        ("We argued.\nHe said: go.\nHe said: stay.", [None] * 3),
        ("Kim Lee  0:03\nHow are you?\n\nAnn  1:05\nTired.", ["Kim Lee"] * 2 + ["Ann"] * 2),
        ("I told her: no.\nThen I left at 10:30.\nSee https://example.org", [None] * 3),
    ],
)
def test_plain_text_has_speakers_only_if_it_labels_them(tmp_path, text, speakers):
    turns = read_turns(Source(write(tmp_path / "a.txt", text)))
    assert [turn.speaker for turn in turns] == speakers


@pytest.mark.parametrize("choice", [{"speakers": ("ann",)}, {"interviewers": ("Dr Lee",)}])
def test_only_the_participant_is_kept(tmp_path, choice):
    own = dialogue(tmp_path, "zoom.vtt", FORMS["zoom.vtt"], **choice)
    assert own.turns() == TURNS[1:]
    assert own.spans() == [(62, 64.25)]


@pytest.mark.parametrize("speakers", [(), ("Anne",)])
def test_unnamed_speakers_are_listed(tmp_path, speakers):
    with pytest.raises(UnknownParticipantError, match="'Ann', 'Dr Lee'"):
        dialogue(tmp_path, "zoom.vtt", FORMS["zoom.vtt"], speakers=speakers)


def test_a_text_cell_loses_the_interviewer_but_a_post_keeps_its_colons():
    def words(text):
        return [turn.text for turn in own_words(text, "a cell", Selection())]

    assert words("Interviewer: Sleep well?\nParticipant: No.") == ["No."]
    assert words("Update: better.\nEdit: typo.") == ["Update: better.", "Edit: typo."]


def test_a_diarisation_divides_unnamed_lines_and_overlap_is_dropped(tmp_path):
    turns = dialogue(tmp_path, "a.rttm", RTTM, speakers=("S1",))
    lines = dialogue(tmp_path, "a.csv", "start,end,text\n0,2,asked\n2,4,both\n4,6,answered")
    assert turns.spans() == [(3, 6)]
    assert lines.spans() is None
    assert [turn.text for turn in lines.turns(turns)] == ["answered"]
    with pytest.raises(DamagedInputError, match="neither speakers nor times"):
        dialogue(tmp_path, "a.txt", "asked answered").turns(turns)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.srt", "1\nsecret --> 00:00:02,000\nsecret", "line 2"),
        ("a.json", '{"segments": [{"text": "secret', "not JSON"),
        ("a.json", '{"secret": 1}', "not Whisper's JSON"),
        ("a.csv", "start,text\nsecret,secret", "row 2: start is not a time"),
        ("a.csv", "start,who,text\n1,a,secret", "name it speaker"),
        ("a.rttm", RTTM + RTTM.replace(" a ", " b "), "2 recordings"),
        ("a.docx", "secret", "not a transcript format"),
    ],
)
def test_faults_are_named_without_quoting_the_text(tmp_path, name, text, cause):
    with pytest.raises(DamagedInputError, match=cause) as caught:
        read_turns(Source(write(tmp_path / name, text)))
    assert "secret" not in str(caught.value)


PIECES = [
    "WEBVTT",
    "\n",
    "\n\n",
    "-->",
    " --> ",
    "00:01.000",
    "<v A>",
    "A: ",
    "hi",
    '"',
    ",",
    "{",
    "[]",
]
PIECES += ["start,end,text\n", "SPEAKER a 1 0 ", "nan ", '{"segments":[1]}', "1"]


@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from(TRANSCRIPT_SUFFIXES))
def test_any_file_gives_turns_or_a_reason(tmp_path, pieces, suffix):
    try:
        turns = read_turns(Source(write(tmp_path / f"any{suffix}", "".join(pieces))))
    except DamagedInputError as error:
        assert error.source.name == f"any{suffix}"
    else:
        assert all(isinstance(turn.text, str) for turn in turns)


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=5)


@given(SPANS, SPANS)
def test_span_arithmetic_matches_sets(first, second):
    def ticks(spans):
        return {tick for start, end in spans for tick in range(int(start), int(end))}

    assert ticks(intersection(first, second)) == ticks(first) & ticks(second)
    assert ticks(difference(first, second)) == ticks(first) - ticks(second)
    assert total_seconds(difference(first, second)) == len(ticks(first) - ticks(second))
