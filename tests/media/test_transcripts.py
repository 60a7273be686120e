import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evimood.errors import DamagedInputError
from evimood.media.sources import Source
from evimood.media.spans import Coverage, difference, intersection, total_seconds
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
    turns = read_turns(Source(write(tmp_path / "a.srt", cue)), ["Ann"])
    assert turns == [Turn("Tired, mostly.", 1, 4, "Ann"), Turn("Since when?", 1, 4, "Kim")]


def test_whispers_own_tsv_is_in_milliseconds(tmp_path):
    path = write(tmp_path / "a.tsv", "start\tend\ttext\n0\t2500\tHello.\n")
    assert read_turns(Source(path)) == [Turn("Hello.", 0, 2.5)]


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("Q: How are you?\nA: Tired.\nAnd low.", ["Q", "A", "A"]),
        ("[00:01] 医生：你好吗\n[00:04] 患者：很累", ["医生", "患者"]),
        ("We argued.\nHe said: go.\nHe said: stay.", [None] * 3),
        ("Kim Lee  0:03\nHow are you?\n\nAnn  1:05\nTired.", ["Kim Lee", "Ann"]),
        ("I told her: no.\nThen I left at 10:30.\nSee https://example.org", [None] * 3),
    ],
)
def test_plain_text_has_speakers_only_if_it_labels_them(tmp_path, text, speakers):
    turns = read_turns(Source(write(tmp_path / "a.txt", text)))
    assert [turn.speaker for turn in turns] == speakers


def test_rolling_captions_give_each_line_once(tmp_path):
    cues = [
        "00:00.000 --> 00:02.990\n \nmostly<00:00:00.300><c> gardening</c>",
        "00:02.990 --> 00:03.000\nmostly gardening\n ",
        "00:03.000 --> 00:05.990\nmostly gardening\nthe<00:00:03.300><c> beans</c>",
        "00:05.990 --> 00:06.000\nthe beans\n ",
    ]
    turns = read_turns(Source(write(tmp_path / "a.vtt", "\n\n".join(["WEBVTT", *cues]))))
    assert turns == [Turn("mostly gardening", 0, 2.99), Turn("the beans", 3, 5.99)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.vtt", "WEBVTT\n\n0:0:1.50 --> 0:0:3\n<v P>I sleep <3 h and drink >5.</v>", None),
        ("a.json", '[{"start": 1.5, "end": 3, "speaker": "P", "text": "Sad \\ud83d"}]', "Sad"),
        ("a.rttm", "SPEAKER my visit 1 1.5 1.5 <NA> <NA> P <NA> <NA>", ""),
        ("a.csv", "start_ms,end_ms,speaker\n1500,3000,P", ""),
    ],
)
def test_awkward_content_is_read_whole(tmp_path, name, content, expected):
    text = "I sleep <3 h and drink >5." if expected is None else expected
    assert read_turns(Source(write(tmp_path / name, content))) == [Turn(text, 1.5, 3, "P")]


def test_a_number_with_no_speaker_goes_with_the_words_around_it(tmp_path):
    said = [("Why?", "A"), ("9", None), ("I", "B"), ("slept", "B"), ("3", None), ("hours", "B")]
    words = [{"word": word, "speaker": speaker} for word, speaker in said]
    path = write(tmp_path / "a.json", json.dumps({"segments": [{"text": "all", "words": words}]}))
    turns = [(turn.text, turn.speaker) for turn in read_turns(Source(path))]
    assert turns == [("Why?", "A"), ("9", None), ("I slept 3 hours", "B")]


def test_a_byte_order_mark_wins_and_webvtt_is_always_utf8(tmp_path):
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\nCafé"
    files = {"a.txt": "Café".encode("cp1252"), "b.txt": "Café".encode("utf-16"), "c.vtt": cue}
    for name, content in files.items():
        (turn,) = read_turns(Source(write(tmp_path / name, content), encoding="cp1252"))
        assert turn.text == "Café"
    with pytest.raises(DamagedInputError, match="`encoding`"):
        read_turns(Source(tmp_path / "a.txt"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.srt", "1\nsecret --> 00:00:02,000\nsecret", "line 2"),
        ("a.json", '{"segments": [{"text": "secret', "not JSON"),
        ("a.json", '{"secret": 1}', "not a speech recogniser's JSON"),
        ("a.csv", "start,text\nsecret,secret", "row 2: start is not a time"),
        ("a.csv", "start,who,text\n1,a,secret", "name it speaker"),
        ("a.rttm", RTTM + RTTM.replace(" a ", " b "), "2 recordings"),
        ("a.csv", "p,text,start\n" + "Kim,secret,1\nAnn,secret,2\n" * 2, "name it speaker"),
        ("a.csv", "start,end,speaker\n0,2500,A\n3000,5500,B", "seconds or milliseconds"),
        ("a.json", '{"text": "secret", "speaker_labels": {"a": 1}}', "marks speakers"),
        ("a.docx", "secret", "not a Word document"),
        ("a.TextGrid", "secret", "not a TextGrid"),
        ("a.pdf", "secret", "not a transcript format"),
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
PIECES += [
    "start,end,text\n",
    "SPEAKER a 1 0 ",
    "nan ",
    '{"segments":[1]}',
    "1",
    "\t",
    "[A] ",
    "0:12",
    "item [",
]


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
    for start, end in map(sorted, first):
        shared = ticks([(start, end)]) & ticks(second)
        assert Coverage(second).seconds_within((start, end)) == len(shared)
