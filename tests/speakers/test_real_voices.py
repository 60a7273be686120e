"""Interviews spliced from real voices, with the pretrained models. These skip without the data."""

import json
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import soundfile

import evimood
from evimood.extraction.speakers.known_voices import interviewers_of
from evimood.media.audio import RATE
from evimood.runtime.layout import Study
from evimood.stages import extract
from support.browser import chromium
from support.interviews import eatd_speakers, splice, turn_patterns
from support.media import silence, write_wav
from support.studies import TINY_TRAINING, command, repro, set_params, write


@pytest.fixture(scope="module")
def interviews(real_data):
    """By subject. One interviewer sees them all."""
    *people, interviewer = sorted(eatd_speakers(real_data, "t", 25), key=lambda s: s.seconds)
    rng, patterns = np.random.default_rng(0), turn_patterns(real_data)[::2]
    return {
        str(101 + n): splice(person, [interviewer], patterns[n], rng, seconds=50)
        for n, person in enumerate(people[:24])
    }


@pytest.fixture(scope="module")
def clinic(interviews, tmp_path_factory):
    """A folder of WAV files and a REDCap export, taken to the report. The last visit is new."""
    data = tmp_path_factory.mktemp("clinic")
    for name, interview in interviews.items():
        interview.write(data / f"{name}.wav")
    rows = "".join(f"{name},{int(name) % 27}\n" for name in list(interviews)[:-1])
    write(data / "export.csv", f"record_id,phq9_total\n{rows}")
    command(data, "evimood", "init", study := data / "study")
    set_params(study, TINY_TRAINING)
    keys = "columns.subject=record_id", "columns.score=phq9_total", "files.audio={subject}.wav"
    options = "--format=table", "--scale=phq9", "--diarize", *(f"--set={key}" for key in keys)
    command(study, "evimood", "add", "clinic", data / "export.csv", *options)
    repro(study)
    return study


def test_the_participants_speech_is_kept_and_no_one_elses(clinic, interviews):
    turns = pd.read_parquet(clinic / "features/clinic/turns").query("role == 'participant'")
    tallies = np.array(
        [
            interviews[name].tally(list(zip(kept.start, kept.end, strict=True)))
            for name, kept in turns.groupby("recording")
        ]
    )
    right, kept, spoken = tallies.sum(axis=0)
    assert len(tallies) >= 21 and (tallies[:, 0] > tallies[:, 1] / 2).all()
    assert right / kept >= 0.98 and right / spoken >= 0.85
    assert "plaquet2023" in (clinic / "reports/paper/methods.tex").read_text("utf-8")


def test_no_voiceprint_leaves_the_store(clinic):
    (_, voice), *_ = interviewers_of(Study.open(clinic)).interviewers
    trace = voice.voiceprint.tobytes()
    for folder in "features", "models", "reports":
        for file in filter(lambda path: path.is_file(), (clinic / folder).rglob("*")):
            assert b"voiceprint" not in (content := file.read_bytes()), file
            assert trace not in content, file


def test_the_model_diarises_a_new_recording(clinic, interviews, tmp_path):
    model, new = clinic / "models/severity/clinic/model", clinic.parent / "124.wav"
    at_home = command(tmp_path, "evimood", "predict", model, new, "--json").splitlines()[-1]
    assert json.loads(at_home)["estimate"] is not None

    received = shutil.copytree(model, tmp_path / "received")
    assert "--interviewer-voice" in command(
        tmp_path, "evimood", "predict", received, new, succeeds=False
    )
    other = interviews["101"]
    (asking,) = (spans for name, spans in other.truth.items() if name != other.participant)
    cuts = [other.samples[int(start * RATE) : int(end * RATE)] for start, end in asking]
    staff = write_wav(tmp_path / "staff.wav", np.concatenate(cuts))
    (prediction,) = evimood.predict(received, new, interviewer_voice=staff)
    assert prediction.estimate == pytest.approx(json.loads(at_home)["estimate"], abs=0.5)


def test_the_listening_page_plays(clinic):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto(evimood.listen("clinic", ["101"], study=clinic).as_uri())
        seconds = page.evaluate(
            "async () => { const a = document.querySelector('audio'); a.muted = true;"
            "await a.play(); return a.duration }"
        )
        assert seconds > 3 and page.evaluate("document.documentElement.scrollWidth") <= 390


def quality_of(study, table, **settings):
    table.to_csv(study / "table.csv", index=False)
    evimood.add("clinic", study / "table.csv", "table", study=study, **settings)
    extract.run(Study.open(study))
    return pd.read_parquet(study / "features/clinic/quality.parquet").set_index("recording")


def test_turns_that_call_the_interviewer_the_patient_are_caught(study, interviews):
    rows = []
    for number, (name, interview) in enumerate(list(interviews.items())[:10]):
        turns = [
            (*span, "Patient" if (who == interview.participant) == (number >= 6) else "Doctor")
            for who, spans in interview.truth.items()
            for span in spans
        ]
        pd.DataFrame(sorted(turns), columns=["start", "end", "speaker"]).to_csv(
            study / f"{name}.csv"
        )
        rows.append((name, interview.write(study / f"{name}.wav"), f"{name}.csv"))
    table = pd.DataFrame(rows, columns=["subject", "audio", "turns"])
    quality = quality_of(study, table, speaker="Patient")
    assert list(quality.status) == ["failed"] * 6 + ["ok"] * 4
    assert quality.reason[6:].isna().all()


def test_an_interview_that_is_declared_to_be_one_voice_is_reported(study, interviews, real_data):
    files = [
        interviews["104"].write(study / "two.wav"),
        *real_data.glob("eatd/t_[2-9]/neutral.opus"),
    ]
    table = pd.DataFrame({"subject": range(len(files)), "audio": files})
    reasons = quality_of(study, table, participant_only=True).reason.fillna("")
    assert list(reasons.str.contains("two voices")) == [True] + [False] * (len(files) - 1)


def test_whisper_gives_a_row_for_each_answer(study, real_data):
    """The participant says three sentences of EmoDB, each after another from the interviewer."""
    names = "03a04Nc", "08a01Na", "03a05Nd", "08a02Na", "03b09Nc", "08b03Nb"
    parts = [
        np.r_[soundfile.read(real_data / f"emodb/audio/{n}.flac")[0], silence(0.4)] for n in names
    ]
    edges = np.cumsum([0, *map(len, parts)]) / RATE
    roles = ["interviewer", "participant"] * 3
    turns = [(*span, role) for span, role in zip(pairwise(edges), roles, strict=True)]
    pd.DataFrame(turns, columns=["start", "end", "speaker"]).to_csv(study / "a.csv")
    write_wav(study / "a.wav", np.concatenate(parts))
    set_params(study, {"features.transcription.model": "whisper-tiny"})
    table = pd.DataFrame({"subject": ["a"], "audio": "a.wav", "turns": "a.csv"})
    quality_of(study, table, transcribe=True, language="de", kinds=["text"])
    rows = pd.read_parquet(study / "features/clinic/transcripts")
    assert list(rows.time) == pytest.approx(list(edges[1::2]), abs=0.3)
    for text, first_word in zip(rows.text, ["Der", "Das", "An"], strict=True):
        assert text.casefold().startswith(first_word.casefold()), list(rows.text)
    assert "abend" not in " ".join(rows.text).casefold()  # the interviewer's word
