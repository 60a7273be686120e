"""Only the participant's words and time are kept, and what is uncertain is left out."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evimood.corpora.manifest import Recording
from evimood.corpora.problems import Problem
from evimood.corpora.speech import PENDING, read_speech
from evimood.media.participant import Selection, shares_of
from evimood.media.sources import Source
from support.dialogues import LAYOUTS, TIMED, dialogue
from support.media import demo_video
from support.studies import write

QUESTIONS = ["Have you felt hopeless lately?", "Does the medication help?"]
ANSWERS = ["Mostly I work in the garden.", "The tomatoes came up well."]
SPANS = [(3, 5.5), (9, 11.5)]
RTTM = "".join(f"SPEAKER visit one 1 {3 * n} 2.5 <NA> <NA> S{n % 2} <NA> <NA>\n" for n in range(4))


def interview(interviewer="Nora Vale", participant="Sam Reed"):
    pairs = zip(QUESTIONS, ANSWERS, strict=True)
    return dialogue(*(t for q, a in pairs for t in [(interviewer, q), (participant, a)]))


@pytest.fixture
def read(tmp_path):
    def speech_of(name, content, *speakers, sound=True, turns=None, **options):
        chosen = {key: options.pop(key) for key in ("interviewers", "channel") if key in options}
        words = {"text": content} if name == "cell" else {}
        if name not in {"cell", None}:
            words["transcript"] = Source(write(tmp_path / name, content))
        recording = Recording(
            *"aaa",
            audio=Source(demo_video()) if sound else None,
            turns=turns and Source(write(tmp_path / "turns.rttm", turns)),
            selection=Selection(speakers, **chosen),
            **words,
            **options,
        )
        return read_speech(recording)

    return speech_of


def words(speech):
    assert not isinstance(speech.turns, Problem), speech.turns
    return [turn.text for turn in speech.turns]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_answers_and_their_times(read, layout):
    speech = read(layout, LAYOUTS[layout](interview()), "Sam Reed")
    assert words(speech) == ANSWERS
    if layout in TIMED:
        assert speech.spans == SPANS
    else:
        assert "nothing says when" in speech.spans.reason


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("speakers", [(), ("Tom Vask",)])
def test_each_layout_fails_if_no_one_or_a_stranger_is_named(read, layout, speakers):
    speech = read(layout, LAYOUTS[layout](interview()), *speakers, is_loose=True)
    assert speech.spans == speech.turns
    assert "'Nora Vale'" in speech.turns.reason


INTERVIEWERS = [
    *("Nora Vale", "Interviewer", "Dr. Nora Vale, Mood Clinic (she/her)", "Nora Vale [she/her]"),
    *("3B Clinic Room", "15550100123", "nora", "Nora's iPhone", "SPEAKER_00", "医生", "I", "Q"),
    *("Sam Reed (clinic host)", "Sam Reid", "Research assistant", "د. نورا", "Guest (2)"),
]
PARTICIPANTS = ["Sam Reed", "1042", "Patient", "SPEAKER_01", "患者", "P", "sam", "Guest (1)"]
OPENINGS = ["", "", "", "The thing is: ", "My wife said: ", "At 4:30 ", "Well - ", "[sighs] "]


@st.composite
def generated_dialogues(draw):
    """Others say only words with an x, and the participant only words with a z."""
    participant = draw(st.sampled_from(PARTICIPANTS))
    others = draw(st.lists(st.sampled_from(INTERVIEWERS), min_size=1, max_size=2))
    layout = draw(st.sampled_from(sorted(LAYOUTS)))
    lost = [None] * (layout in TIMED)
    names = draw(st.lists(st.sampled_from([participant, *others, *lost]), max_size=8))
    names = draw(st.permutations([*names, *[participant, others[0]] * 2]))
    turns = []
    for number, name in enumerate(names):
        stem = "zorp" if name == participant else "xanth"
        text = " ".join(f"{stem}{number}{letter}" for letter in "abcde"[: draw(st.integers(2, 5))])
        opening, ending = draw(st.sampled_from(OPENINGS)), draw(st.sampled_from(".?"))
        turns.append((name, opening + text + ending))
    return layout, participant, dialogue(*turns)


@settings(max_examples=600)
@given(generated_dialogues())
def test_no_one_elses_word_or_time_is_ever_kept(read, generated):
    layout, participant, turns = generated
    speech = read(layout, LAYOUTS[layout](turns), participant, sound=layout in TIMED)
    kept = " ".join(words(speech))
    assert "xanth" not in kept
    assert "zorp" in kept
    assert isinstance(read(layout, LAYOUTS[layout](turns), sound=False).turns, Problem)
    for said in turns:
        if said.name != participant:
            assert all(end <= said.start or start >= said.end for start, end in speech.spans or ())


@pytest.mark.parametrize("layout", sorted(TIMED.keys() - {"tiers.TextGrid"}))
def test_a_cue_with_no_label_is_left_out_and_counted(read, layout):
    turns = interview()
    turns[2] = turns[2]._replace(name=None)
    speech = read(layout, TIMED[layout](turns), "Sam Reed")
    assert (words(speech), speech.spans) == (ANSWERS, SPANS)
    assert speech.warning == "20% of the words have no known speaker, and were left out"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Patient: Not good.\nThe thing is: I cannot sleep.\nI cry.", 3),
        ("Patient：不太好。\n我妈妈说：你应该去看医生。\n我每天都哭。", 3),
        ("Patient: Bad.\nHe said: go.\nHe said: stay.\nHonestly: I left at 10:30.", 4),
        ("Patient: Bad.\nPatient (crying): It has been a long winter.", 2),
        ("Patient: Bad.\nIntervewer: xanth?\nxanth.", 1),
        ("Patient: Bad.\nPateint: xanth.", 1),
        ("Patient: Bad.\nPatient (wife): xanth.", 1),
        ("Patient: Bad.\nSecond nurse on call: xanth.", 1),
        ("Patient: Bad.\n[Nora Vale] xanth?", 1),
        ("Patient: Bad.\nInterviewer - xanth?", 1),
        ("Patient: Bad.\n>> xanth?", 1),
        ("Patient: Bad [Interviewer: xanth] and worse.", 2),
        ("Patient: bad Interviewer: xanth", 1),
        ("Interviewer: Tell me, Patient: xanth?\nPatient: Bad.", 1),
    ],
)
def test_a_colon_in_an_answer_is_no_label_and_an_odd_label_is_no_answer(read, text, kept):
    kept_words = words(
        read("a.txt", f"Interviewer: xanth?\n{text}\nInterviewer: xanth.", "Patient")
    )
    assert len(kept_words) == kept
    assert "xanth" not in " ".join(kept_words)


def test_a_small_letter_after_a_colon_carries_the_answer_on(read):
    text = "Norah: Why?\nSam: Bad.\nKurz gesagt: nein.\nNora: xanth?\nNorah: So."
    assert words(read("a.txt", text, "Sam")) == ["Bad.", "Kurz gesagt: nein."]


def test_a_colon_in_an_answer_survives_a_heading_layout(read):
    text = "Ida Brenn  0:01\nHow?\n\nTom Vask  0:04\nMy diary: empty.\nEvery night.\n\n0:09\nWhy?"
    assert words(read("a.txt", text, "Tom Vask")) == ["My diary: empty.", "Every night."]


def test_a_line_with_no_label_is_nobodys_where_a_tool_labels_every_line(read):
    turns = interview("SPEAKER_00", "SPEAKER_01")
    turns[2] = turns[2]._replace(name=None)
    assert words(read("a.txt", LAYOUTS["typed.txt"](turns), "SPEAKER_01")) == ANSWERS


def test_a_name_in_a_heading_does_not_claim_the_interview(read):
    unlabelled = "\n".join(said.text for said in interview())
    assert "one speaker's name" in read("a.txt", f"Sam Reed\n{unlabelled}", "Sam Reed").turns.reason
    headed = "Participant: P17\n" + LAYOUTS["typed.txt"](interview("I", "P"))
    assert "none of its speakers is named" in read("a.txt", headed).turns.reason
    assert words(read("a.txt", headed, "P")) == ANSWERS
    one_room = LAYOUTS["zoom.vtt"](interview("Room 2", "Room 2"))
    assert "two people do not share it" in read("a.vtt", one_room, "Room 2").warning


def test_a_display_name_may_hold_a_colon(read):
    text = LAYOUTS["zoom.vtt"](interview("Room: 1", "Room: 2"))
    assert words(read("a.vtt", text, "Room: 2")) == ANSWERS


def test_shares_name_each_speaker_and_what_is_unknown(read):
    rows = "0,1,Ellie,how are\n1,2,Participant,low\n2,3,Ellie,you\n"
    rows += "3,5,Particpant,so very\n5,10,,a b c d"
    speech = read("a.csv", f"start,end,speaker,text\n{rows}")
    assert shares_of(speech.speakers) == [
        ("Ellie", "other", 0.3, 0.2),
        ("Participant", "participant", 0.1, 0.1),
        ("Particpant", "unknown", 0.2, 0.2),
        (None, "unknown", 0.4, 0.5),
    ]
    assert speech.warning.startswith("60% of the words")


@pytest.mark.parametrize("label", ["1", "speaker 1", "Speaker_1"])
def test_a_numbered_speaker_can_be_named_in_any_spelling(read, label):
    text = LAYOUTS["whisper-cpp.srt"](interview("speaker 0", "speaker 1"))
    assert words(read("a.srt", text, label)) == ANSWERS


def test_naming_the_interviewer_settles_it_only_if_they_are_there(read):
    text = LAYOUTS["zoom.vtt"](interview())
    assert words(read("a.vtt", text, interviewers=("nora vale",))) == ANSWERS
    one_room = LAYOUTS["zoom.vtt"](interview("Room 2", "Room 2"))
    assert "one speaker's name" in read("a.vtt", one_room, interviewers=("Nora",)).turns.reason


def test_a_named_speaker_is_not_replaced_by_one_called_participant(read):
    speech = read("a.vtt", LAYOUTS["zoom.vtt"](interview("Nora", "Participant")), "Sam")
    assert "'Sam' was sought" in speech.turns.reason


@pytest.mark.parametrize("name", [None, "Room 2"])
@pytest.mark.parametrize("sound", [{"sound": False}, {"channel": 1}, {"is_loose": True}])
def test_no_speakers_or_one_name_need_a_declaration(read, name, sound):
    text = LAYOUTS["zoom.vtt"](dialogue(*((name, answer) for answer in ANSWERS)))
    speech = read("a.vtt", text, **sound)
    if "channel" in sound and name is None:
        assert speech.awaits == "channels" and speech.turns == PENDING
    else:
        assert "--participant-only" in speech.turns.reason
    assert speech.spans == (speech.turns if "is_loose" in sound else None)
    assert words(read("a.vtt", text, participant_only=True, **sound)) == ANSWERS
    assert "was sought" in read("a.vtt", text, "Sam", participant_only=True, **sound).turns.reason


@pytest.mark.parametrize(
    "text",
    [
        "Monday: I stayed in bed.\nTuesday: I went to work.",
        "Montag: im Bett.\nDienstag: im Büro.",
        "Update: better.\nEdit: typo.",
        "We argued.\nHe said: go.\nHe said: stay.",
        "I told her: no.\nThen I left at 10:30.\nSee https://example.org",
        "Does anyone else feel this? I do. What do you think?",
        "[Music]\nI am here.\n[Applause]\nStill here.\n[Music]",
    ],
)
@pytest.mark.parametrize("name", ["cell", "a.txt"])
def test_posts_and_monologues_stay_whole(read, name, text):
    assert words(read(name, text, sound=False)) == text.splitlines()
    assert words(read(name, text, is_loose=True)) == text.splitlines()


@pytest.mark.parametrize("sound", [{"channel": 2}, {}])
def test_plain_words_beside_shared_sound_need_a_declaration(read, sound):
    assert "names no speakers" in read("a.txt", ANSWERS[0], **sound).turns.reason


@pytest.mark.parametrize(
    "text",
    [
        "Nora: How are you?\nSam: Low.",
        "Nora: Sit down.\nSam: Fine.\nNora: Go on.",
        "Nora: How are you? Sam: Low.",
        "Doctor: Sit down.\nPatient: Fine.",
        ">> Sit down.\n>> Fine.",
        "INTERVIEWER Sit down.\nPATIENT Fine.",
        "How are you?\nLow.\nSince when?\nMay.",
        "How are you? Low. Do you sleep? Not much.",
    ],
)
def test_a_cell_that_holds_a_dialogue_fails(read, text):
    assert read("cell", text, sound=False).turns.is_unknown_speaker


def test_a_cell_gives_the_named_speakers_words(read):
    assert words(read("cell", "Nora: How are you? Sam: Low.", "Sam", sound=False)) == ["Low."]
    assert words(read("cell", "Interviewer: Sleep well?\nParticipant: No.")) == ["No."]


def test_loose_sound_is_the_participants_unless_something_says_otherwise(read):
    assert read(None, "", is_loose=True).spans is None
    assert "nothing says when" in read(None, "", "Sam", is_loose=True).spans.reason
    assert "nothing says when" in read("a.vtt", "WEBVTT", "Sam", is_loose=True).spans.reason
    typed = LAYOUTS["typed.txt"](interview())
    assert "nothing says when" in read("a.txt", typed, "Sam Reed", is_loose=True).spans.reason


@pytest.mark.parametrize("name", [None, "Room 2"])
def test_a_diarisation_divides_lines_that_name_no_one(read, name):
    speech = read("a.vtt", LAYOUTS["zoom.vtt"](interview(name, name)), "S1", turns=RTTM)
    assert (words(speech), speech.spans) == (ANSWERS, SPANS)


def test_a_line_that_two_people_share_is_left_out(read):
    turns = "SPEAKER a 1 0 1 <NA> <NA> S0 <NA> <NA>\nSPEAKER a 1 0.8 19 <NA> <NA> S1 <NA> <NA>"
    speech = read("a.csv", "start,end,text\n0,10,why so because\n10,19,low", "S1", turns=turns)
    assert (words(speech), speech.spans) == (["low"], [(1, 19.8)])
    assert speech.warning.startswith("75% of the words")
    assert "neither speakers nor times" in read("a.txt", "why low", "S1", turns=turns).turns.reason


def test_a_speaker_who_is_not_in_the_turns_fails_voice_and_text(read):
    speech = read("a.vtt", LAYOUTS["zoom.vtt"](interview()), "Sam Reed", turns=RTTM)
    assert speech.spans == speech.turns
    assert speech.spans.reason.startswith("turns.rttm: the named speaker is not among")


def test_a_recognisers_loop_is_reported(read):
    lines = dialogue((None, ANSWERS[0]), *[(None, "Thanks for watching!")] * 8)
    speech = read("a.srt", LAYOUTS["meet.srt"](lines), participant_only=True)
    assert words(speech) == [ANSWERS[0], "Thanks for watching!"]
    assert "7 repeats were left out" in speech.warning
    in_one = LAYOUTS["meet.srt"](dialogue((None, "So" + " I do not know," * 9)))
    assert "repeats in a loop" in read("a.srt", in_one, participant_only=True).warning
    agreeing = LAYOUTS["meet.srt"](dialogue(*[(None, "Yeah.")] * 5))
    assert read("a.srt", agreeing, participant_only=True).warning is None
