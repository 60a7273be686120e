"""`dvc repro` from each published corpus, as it is downloaded, to a report."""

import pandas as pd
import pytest

import evimood
from support.miniatures import MINIATURES
from support.studies import TINY_TRAINING, repro, set_params


@pytest.fixture(scope="module")
def study(tmp_path_factory, shared_store):
    folder, downloads = evimood.init(tmp_path_factory.mktemp("all")), tmp_path_factory.mktemp("raw")
    set_params(folder, {**TINY_TRAINING, "runtime.store": str(shared_store)})
    set_params(folder, {"features.transcription.model": "whisper-tiny"})
    changes = {
        "avec2014": {"split": "official"},
        "modma": {"language": "en"},  # the miniature speaks English
        "eatd": {"filters": {"voice": {"min_seconds": 1, "tasks": ["positive", "neutral"]}}},
    }
    for name, make in MINIATURES.items():
        evimood.add(name, make(downloads / name), name, study=folder, **changes.get(name, {}))
    before = set(downloads.rglob("*"))
    repro(folder)
    assert set(downloads.rglob("*")) == before
    return folder


def features(study, corpus, name):
    return pd.read_parquet(study / "features" / corpus / name)


def statuses(study, corpus):
    return features(study, corpus, "quality.parquet").set_index(["recording", "kind"])


@pytest.mark.parametrize("name", MINIATURES)
def test_each_layout_reaches_the_report(study, name):
    rows = pd.read_parquet(study / "models" / "severity" / name / "predictions.parquet")
    assert rows.estimate.notna().all()
    assert f'id="severity-{name}"' in (study / "reports" / "severity.html").read_text(
        encoding="utf-8"
    )


def test_the_report_states_an_official_split_that_shares_people(study):
    page = (study / "reports" / "severity.html").read_text(encoding="utf-8")
    assert page.count("The official split puts some people on both sides") == 1


@pytest.mark.parametrize("name", ["daic-woz", "e-daic", "pdch"])
def test_the_interviewer_is_in_neither_voice_nor_text(study, name):
    assert features(study, name, "voice").time.min() >= 3
    assert features(study, name, "text").time.min() >= 3


def test_errata_are_applied_and_listed(study):
    quality, voice = statuses(study, "daic-woz"), features(study, "daic-woz", "voice")
    assert voice[voice.recording == "318"].time.min() > 37.3
    assert "transcript moved 34.32 s later" in quality.errata["318", "voice"]
    assert set(quality[quality.status != "ok"].index.get_level_values(0)) == {"440"}
    assert "archive is cut off" in quality.reason["440", "face"]


def test_a_damaged_file_costs_one_kind_of_one_recording(study):
    quality = statuses(study, "cmdc")
    assert quality[quality.status == "failed"].index.tolist() == [("HC91_Q2", "voice")]
    assert quality.status["HC91_Q2", "text"] == "ok"


def test_quiet_speech_is_described_and_transcribed_but_a_read_passage_is_not(study):
    quality = statuses(study, "modma").status
    heard = " ".join(features(study, "modma", "transcripts").text).lower()
    assert sum(word in heard for word in ("week", "rice", "dinner")) >= 2
    assert (quality["02990001_01", "text"], quality["02990001_19", "text"]) == ("ok", "filtered")
    assert (quality["02990001_19", "voice"], quality["02010004_24", "voice"]) == ("ok", "failed")
    assert (features(study, "modma", "voice")["F0semitoneFrom27.5Hz_sma3nz"] > 0).mean() > 0.3


def test_filters_apply_to_one_kind(study):
    quality = statuses(study, "eatd").status
    assert (quality["t_901_negative", "voice"], quality["t_901_negative", "text"]) == (
        "filtered",
        "ok",
    )
