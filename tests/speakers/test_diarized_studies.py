"""What is done with the turns. A stand-in finds them, so these need no pretrained model."""

import shutil
import wave

import numpy as np
import pandas as pd
import pytest

import evimood
from evimood.corpora.reading import read_corpora
from evimood.corpora.speech import read_speech
from evimood.extraction import running
from evimood.extractors.speakers import diarizing
from evimood.media.audio import RATE
from evimood.runtime.layout import Study
from evimood.stages import extract
from support.media import silence, speech, write_wav
from support.studies import set_params, write
from support.voices import diarizations, voice

FIRST, SECOND = (0.0, 5.0), (5.0, 10.0)


@pytest.fixture
def record(monkeypatch):
    """Writes two people's speech, of 5 s each. The stand-in knows a recording by its length."""
    heard = {}
    monkeypatch.setenv("EVIMOOD_DEBUG", "1")  # so that tasks run in this process
    monkeypatch.setattr(running, "fetch", lambda *_: None)
    monkeypatch.setattr(
        diarizing, "diarizations_of", lambda sound, *_, **__: heard.get(sound.size, [])
    )

    def record(path, *people):
        halves = (np.r_[speech(n), silence(5)][: 5 * RATE] for n in (1, 2))
        samples = np.r_[*halves, np.zeros(1 + len(heard))]
        spans = (FIRST, SECOND)[: len(people)]
        voices = [voice(who, path.name, 5.0, [s]) for who, s in zip(people, spans, strict=True)]
        heard[len(samples)] = diarizations(voices)
        return write_wav(path, samples)

    return record


@pytest.fixture
def clinic(study, record):
    """The participant speaks second. The last interviewer is heard nowhere else."""
    names = ["a", "b", "c", "d", "x/1 y"]
    for number, name in enumerate(names):
        record(study / f"{number}.wav", "locum" if name == names[-1] else "ann", name)
    rows = "".join(f"{name},{name},{number}.wav\n" for number, name in enumerate(names))
    table = write(study / "table.csv", f"subject,recording,audio\n{rows}")
    evimood.add("clinic", table, "table", study=study, diarize=True)
    extracted(study)
    return study


def extracted(study):
    extract.run(Study.open(study))
    return pd.read_parquet(study / "features/clinic/quality.parquet").set_index("recording")


def kept(study):
    """By recording, which half its voice features come from."""
    times = pd.read_parquet(study / "features/clinic/voice").groupby("recording").time
    assert ((times.min() >= 5) == (times.max() >= 5)).all()
    return {name: SECOND if time >= 5 else FIRST for name, time in times.min().items()}


def rttm(study, name):
    return study / "features/clinic/turns/_rttm" / f"{name}.rttm"


def test_only_the_participant_is_kept_and_the_doubtful_one_is_reported(clinic):
    assert kept(clinic) == dict.fromkeys("abcd", SECOND)
    quality = extracted(clinic)
    assert quality.participant_by["a"] == "diarization"
    assert quality.status["x/1 y"] == "failed" and "evimood settle" in quality.reason["x/1 y"]
    turns = pd.read_parquet(clinic / "features/clinic/turns")
    assert list(turns) == ["recording", "start", "end", "speaker", "role"]
    assert list(turns.role) == ["interviewer", "participant"] * 4 + ["unknown"] * 2


def test_a_doubtful_recording_is_heard_and_settled(clinic):
    page = evimood.listen("clinic", study=clinic)
    assert "evimood settle clinic &#39;x/1 y&#39; SPEAKER_2" in page.read_text("utf-8")
    with wave.open(str(page.parent / "x%2F1%20y-2.wav")) as clip:
        samples = np.frombuffer(clip.readframes(3 * RATE), np.int16)
    assert np.corrcoef(samples, speech(2)[: 3 * RATE])[0, 1] > 0.999
    with pytest.raises(evimood.EvimoodError, match="has no voice '3'"):
        evimood.settle("clinic", "x/1 y", "3", study=clinic)
    correction = evimood.settle("clinic", "x/1 y", "2", study=clinic)
    extracted(clinic)
    assert kept(clinic)["x/1 y"] == SECOND
    notes = write(page.parent / "notes.txt", "mine")
    evimood.clean(clinic)
    assert list(page.parent.iterdir()) == [notes] and correction.exists()


def test_turns_that_are_edited_in_place_count_and_are_never_lost(clinic):
    edited = rttm(clinic, "a").read_text().replace("participant", "nurse")
    edited = edited.replace("interviewer", "participant")
    rttm(clinic, "a").write_text(edited)
    for _ in range(2):
        assert extracted(clinic).participant_by["a"] == "turns"
        assert kept(clinic)["a"] == FIRST
        shutil.rmtree(clinic / "features/clinic")
    assert (clinic / "corrections/clinic/a.rttm").read_text() == edited


def test_two_corrections_of_one_recording_are_both_kept(clinic):
    evimood.settle("clinic", "a", "interviewer", study=clinic)
    write(rttm(clinic, "a"), "SPEAKER a 1 0 1 <NA> <NA> participant <NA> <NA>\n")
    with pytest.raises(evimood.EvimoodError, match="have your corrections"):
        extracted(clinic)


def test_a_study_copied_without_its_hidden_folder_runs(clinic):
    (clinic / ".evimood" / "written.json").unlink()
    assert (extracted(clinic).status == "ok").sum() == 4


def test_an_enrolled_voice_settles_the_rest(clinic, record):
    record(clinic / "staff" / "locum.wav", "locum")
    write(clinic / "staff" / "README.txt", "Who is who")
    set_params(clinic, {"corpora.clinic.interviewer_voice": "staff/"})
    assert (extracted(clinic).status == "ok").all()
    write(clinic / "staff" / "broken.wav", "no sound")
    with pytest.raises(evimood.EvimoodError, match=r"interviewer_voice: .*broken\.wav"):
        extracted(clinic)


def test_a_damaged_recording_does_not_stop_the_others(clinic):
    write(clinic / "0.wav", "no sound")
    assert extracted(clinic).reason["a"].startswith("0.wav: ")
    assert kept(clinic).keys() == set("bcd")


def test_loose_files_need_an_enrolled_voice_or_several_participants(tmp_path, record):
    def statuses(files, **options):
        results = evimood.extract(files, tmp_path / "out", diarize=True, **options)
        return {result.status for result in results}

    one_patient = [record(tmp_path / f"visit{n}.wav", f"rater{n % 4}", "x") for n in range(6)]
    assert statuses(one_patient) == {"failed"}
    assert statuses([record(tmp_path / f"p{n}.wav", "ann", f"p{n}") for n in range(5)]) == {"ok"}
    interview, staff = record(tmp_path / "y.wav", "bo", "y"), record(tmp_path / "bo.wav", "bo")
    assert statuses(interview, interviewer_voice=staff) == {"ok"}
    assert pd.read_parquet(tmp_path / "out/y.voice.parquet").time.min() >= 5
    assert not (tmp_path / "out/.unfinished").exists()

    turns = tmp_path / "out/y.turns.rttm"
    write(
        turns, turns.read_text().replace("participant", "bo").replace("interviewer", "participant")
    )
    assert statuses([interview, turns]) == {"ok"}
    assert pd.read_parquet(tmp_path / "out/y.voice.parquet").time.max() < 5


def words_kept(study, lines, **settings):
    """Of the recording a.wav, with a timed transcript that has these two lines."""
    cues = (
        f"00:00:0{n}.000 --> 00:00:0{n + 4}.000\n{line}"
        for n, line in zip((0, 5), lines, strict=True)
    )
    write(study / "a.vtt", "\n\n".join(["WEBVTT", *cues]))
    table = write(study / "table.csv", "subject,audio,transcript\na,a.wav,a.vtt")
    evimood.add("clinic", table, "table", study=study, **settings)
    (speech,) = extract.extract_corpus(Study.open(study), "clinic", "voice").speech.values()
    return [turn.text for turn in speech.turns], speech.words_basis


@pytest.mark.parametrize(
    ("lines", "basis"),
    [
        (["How do you sleep?", "Badly."], "diarization"),
        (["Room 4: How do you sleep?", "Room 4: Badly."], "diarization"),
        (["Speaker 1: How do you sleep?", "Speaker 2: Badly."], "diarization"),
        (["Interviewer: How do you sleep?", "Participant: Badly."], "labels"),
    ],
)
def test_a_transcript_is_filtered_by_the_turns(study, record, lines, basis):
    record(study / "a.wav", "ann", "a")
    settings = {"diarize": True, "interviewer_voice": record(study / "ann.wav", "ann")}
    assert words_kept(study, lines, **settings) == (["Badly."], basis)


@pytest.mark.parametrize(("crosstalk", "gain"), [(0, 1), (0.15, 1), (0.15, 0.1)])
def test_a_transcript_is_filtered_by_the_participants_channel(study, crosstalk, gain):
    question, answer = np.zeros((2, 10 * RATE))
    question[: len(speech(1))], answer[5 * RATE :][: len(speech(2))] = speech(1), speech(2)
    channels = gain * (question + crosstalk * answer), answer + crosstalk * question
    write_wav(study / "a.wav", np.column_stack(channels))
    kept = words_kept(study, ["How do you sleep?", "Badly."], channel=2, check_voices=False)
    assert kept == (["Badly."], "channel")


def test_an_answer_begins_after_someone_else_has_spoken(study):
    turns = "0,2,interviewer 2,4,participant 7,8,participant 8,9,interviewer 9,10,participant"
    write(study / "a.csv", "\n".join(["start,end,speaker", *turns.split()]))
    write_wav(study / "a.wav", silence(10))
    evimood.add(
        "clinic", write(study / "t.csv", "subject,audio,turns\na,a.wav,a.csv"), "table", study=study
    )
    (recording,) = read_corpora(Study.open(study))["clinic"].recordings
    assert read_speech(recording).timing.answer_starts() == [2, 9]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "use `--diarize`"),
        ({"diarize": True, "participant_only": True}, "Remove one"),
        ({"diarize": True, "interviewer_voice": "nowhere"}, "interviewer_voice: there is no"),
    ],
)
def test_settings_that_cannot_work_are_refused(study, settings, message):
    write_wav(study / "a.wav", speech())
    table = write(study / "table.csv", "subject,audio\na,a.wav")
    with pytest.raises(evimood.EvimoodError, match=message):
        evimood.add("clinic", table, "table", study=study, **settings)
