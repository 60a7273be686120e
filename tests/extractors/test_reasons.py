import ast
from pathlib import Path

import pytest

import evimood
from evimood.corpora.manifest import Recording
from evimood.corpora.speech import read_speech
from evimood.extraction.findings import examples, findings_of, trouble_counts
from evimood.extractors import reasons
from evimood.extractors.reasons import causes_and_remedies
from evimood.media.participant import not_found
from evimood.media.sources import Source
from support.studies import write

PACKAGE = Path(evimood.__file__).parent
# Where each status's messages are worded, by the call that takes them.
CALLS = {"DamagedInputError": "failed", "UnknownParticipantError": "failed", "Problem": "failed"}
CALLS |= {"warn": "ok", "append": "ok", "finish": "empty"}


def is_general(status, remedy):
    return remedy == causes_and_remedies(status, "unheard of")[0][1]


def worded_messages():
    """Those written out in a call. One that ends in a variable takes its remedy from there."""
    for layer in "media", "extractors", "extraction", "corpora":
        for path in (PACKAGE / layer).rglob("*.py"):
            for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if not (isinstance(call, ast.Call) and call.args):
                    continue
                *owner, name = ast.unparse(call.func).split(".")
                parts = getattr(call.args[0], "values", call.args[:1])
                is_message = name in CALLS and (name != "append" or owner == ["warnings"])
                if is_message and isinstance(getattr(parts[-1], "value", None), str):
                    words = (p.value if isinstance(p, ast.Constant) else "1" for p in parts)
                    yield CALLS[name], "".join(words)


def test_every_message_in_the_source_has_a_remedy():
    messages = list(worded_messages())
    lacking = [
        text
        for status, text in messages
        for _, remedy in causes_and_remedies(status, text)
        if is_general(status, remedy)
    ]
    assert len(messages) > 70 and not lacking


@pytest.mark.parametrize(
    ("status", "stored", "advice"),
    [
        ("empty", "no sound track", "`audio`"),
        ("empty", "no video track", "has a picture"),
        ("empty", "no speech found", "Listen"),
        ("empty", "no words of the participant", "`speaker`"),
        ("empty", "no face found", "`face_region`"),
        ("empty", "no face found: only a still photo is seen", "camera is on"),
        ("empty", "no face found: none is within face_region. Check that it names", "Check that"),
        ("empty", "it gave no rows: a plugin's own words", "the extractor"),
        ("empty", "every value is missing", "Export"),
        ("ok", "some values were infinite, and are stored as missing", "division"),
        ("ok", "mBERT has no token for 12% of the text", "encoding"),
        ("ok", "the OpenFace file covers 40% of the recording's 15 s", "whole video"),
        (
            "ok",
            "the mouth could not be seen in 90% of the tracked frames, as with a mask, and the "
            "face columns that need the mouth are null there",
            "covered faces",
        ),
        (
            "ok",
            "a still photo of a face was left out, so check with `evimood preview` that the face "
            "that was kept is the participant's",
            "`face_region`",
        ),
        ("failed", "a.wav: it was cancelled. It will be tried again", "`runtime.workers`"),
        ("failed", "Dr. Who; 1.wav: the file is empty. Copy or export it again", "Copy or"),
        ("failed", "a.csv: if column 'who' gives the speaker, name it speaker", "Rename"),
    ],
)
def test_the_wordings_in_existing_stores_have_their_remedies(status, stored, advice):
    ((cause, remedy),) = causes_and_remedies(status, stored)
    assert stored.startswith(cause) and advice in remedy and remedy not in cause
    assert not is_general(status, remedy)


def test_the_warnings_of_a_transcript_have_their_remedies(tmp_path):
    lines = ["Interviewer,How are you?", ",Who said this", *["Participant,I am so tired."] * 12]
    rows = [f"{n},{n + 1},{line}" for n, line in enumerate(lines)]
    path = write(tmp_path / "a.csv", "\n".join(["start,end,speaker,text", *rows]))
    warning = read_speech(Recording("1", "1", "1", transcript=Source(path))).warning
    unknown, loop = causes_and_remedies("ok", warning)
    assert "no known speaker" in unknown[0] and unknown[1].startswith("Label those lines")
    assert "repeats were left out" in loop[0] and loop[1].startswith("Compare the transcript")


def test_findings_join_kinds_count_each_recording_once_and_name_no_one():
    unknown = f"a.vtt: {not_found(['Tom'], ['Nora Vale'])}"
    findings = findings_of(
        [
            *((name, "voice", "ok", "it is loud") for name in "abc"),
            *(("d", kind, "empty", reasons.NO_FACE()) for kind in ("face", "appearance")),
            ("a", "text", "failed", unknown),
            ("e", "voice", "failed", "e.wav: the file is empty. Copy it again"),
            ("f", "face", "absent", "no video"),
        ]
    )
    assert trouble_counts(findings) == {"failed": 2, "empty": 1, "doubtful": 2}
    assert [f.kinds for f in findings if f.recording == "d"] == [("face", "appearance")]
    failed, empty, doubtful = examples(findings)
    assert failed == (
        "a (failed): a.vtt: the named speaker is not among its speakers. Correct `speaker`."
    )
    assert empty.startswith("d (empty): no face found. Watch it")
    assert doubtful.startswith("a (doubtful, and 2 more like it): it is loud. Check its file")
