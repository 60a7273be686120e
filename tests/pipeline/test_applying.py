"""`predict`, `evaluate` and `learn`, on models from a real run."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import evimood
from evimood.runtime.digests import file_digest
from evimood.runtime.files import read_json, write_json
from evimood.study.creating import DEMO
from support.browser import checked_page, chromium
from support.media import demo_video, silence, speech, write_video, write_wav
from support.studies import TINY_TRAINING, command, repro, set_params, write

KINDS = ["voice", "face", "text"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = evimood.init(tmp_path_factory.mktemp("trained"))
    set_params(folder, TINY_TRAINING)
    table = pd.read_csv(DEMO / "interviews-en.csv").assign(
        video=lambda t: str(DEMO) + "/" + t.video
    )
    first = table[:24].assign(split=["train"] * 20 + ["test"] * 4)
    for name, rows in ("here", first), ("there", table[24:38]):
        rows.to_csv(folder / f"{name}.csv", index=False)
        options = {"scale": "phq8", "participant_only": True, "kinds": KINDS}
        evimood.add(name, folder / f"{name}.csv", "table", study=folder, **options)
    set_params(folder, {"severity.corpora": ["here"], "sequential.orders.start": ["here"]})
    repro(folder, "severity", "sequential")
    return folder


@pytest.fixture(scope="module")
def model(study):
    return study / "models" / "severity" / "here" / "model"


@pytest.fixture(scope="module")
def held_out(model):
    return pd.read_parquet(model.parent / "predictions.parquet").query("method == 'evimood'")


def test_predict_gives_the_pipelines_own_prediction_with_no_study(study, model, held_out, tmp_path):
    received = shutil.copytree(model, tmp_path / "received")
    visit = pd.read_csv(study / "here.csv").iloc[-1]
    files = (visit.video, write(tmp_path / "words.txt", visit.text))
    answers = json.loads(
        command(tmp_path, "evimood", "predict", received, *files, "--json").splitlines()[-1]
    )
    expected = held_out.iloc[-1][["estimate", "low", "high", "probability", "epistemic"]].to_dict()
    assert {name: answers[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert answers["evidence"].keys() == {"shared", *KINDS}
    assert answers["contributions"].keys() == set(KINDS)
    assert "not a diagnosis" in answers["notice"]
    assert "20 synthetic subjects of here" in answers["notice"]
    assert "## Performance" in (received / "README.md").read_text(encoding="utf-8")


def test_a_table_gets_reasons_where_there_is_nothing_to_go_on(model, tmp_path):
    write_wav(tmp_path / "silence.wav", silence(5))
    write_wav(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.1, 80_000))
    write_wav(tmp_path / "speech.wav", speech(50))
    write_video(
        tmp_path / "wall.mp4", [np.full((120, 160, 3), 90, np.uint8)] * 40, sound=speech(50)
    )
    write(tmp_path / "broken.wav", "damaged")
    rows = [f"{name},{name}.wav,," for name in ("silence", "noise", "broken", "speech")]
    rows += ["wall,,wall.mp4,", f"foreign,,{demo_video(50)},{'量子色动力学的渐近自由 ' * 5}"]
    table = write(tmp_path / "visits.csv", "\n".join(["subject,audio,video,text", *rows]))
    answers = {p.subject: p for p in evimood.predict(model, table, participant_only=True)}
    answered = answers.pop("speech")
    assert answered.low < answered.estimate < answered.high
    assert "less face and text" in str(answered)
    reasons = {
        "silence": "too little speech",
        "noise": "too little speech",
        "wall": "too little face",
    }
    reasons["broken"] = "broken.wav: it is not audio"
    assert answers["foreign"].dropped == ["text"]
    assert all("has not shown any signal" in str(answer) for answer in answers.values())
    for name, reason in reasons.items():
        assert reason in answers[name].declined
        assert answers[name].estimate is answers[name].probability is None


def test_evaluate_uses_only_unseen_subjects_and_can_recalibrate(study, model, held_out, tmp_path):
    same = evimood.evaluate(model, "here", study).predictions.query("method == 'evimood'")
    np.testing.assert_allclose(
        same.estimate, held_out.set_index("subject").estimate[same.subject], atol=1e-3
    )

    result = evimood.evaluate(model, "there", study, recalibrate=tmp_path / "local")
    assert {"evimood", "evidep", "ridge", "median", "local-median"} < set(result.summary["methods"])
    assert "of 14 visits" in str(result)
    assert read_json(tmp_path / "local" / "model.json")["calibrated_on"]["corpus"] == "there"
    with pytest.raises(evimood.EvimoodError, match="calibrated on there"):
        evimood.evaluate(tmp_path / "local", "there", study)
    with pytest.raises(evimood.EvimoodError, match="already exists"):
        evimood.evaluate(model, "there", study, recalibrate=tmp_path / "local")
    with chromium() as browser, checked_page(browser, result.page) as page:
        assert page.locator(".panels > svg").count() > 8


def test_learn_needs_no_earlier_corpus_and_gives_the_studys_model(study, tmp_path):
    site = evimood.init(tmp_path / "site")
    evimood.add("there", study / "there.csv", "table", study=site, scale="phq8", kinds=["text"])
    received = shutil.copytree(
        study / "models" / "sequential" / "start" / "model", site / "received"
    )
    assert "balanced accuracy on there" in str(evimood.evaluate(received, "there", site))
    assert "Learned there" in command(
        site, "evimood", "learn", "received", "there", "--out", "next"
    )
    ours, theirs = (
        load_file(folder / "weights.safetensors")
        for folder in (site / "next", study / "models/sequential/main/model")
    )
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-4)
    for again in (
        lambda: evimood.learn(site / "next", "there", site / "third", site),
        lambda: evimood.evaluate(site / "next", "there", site),
    ):
        with pytest.raises(evimood.EvimoodError, match="learned there"):
            again()
    (answer,) = evimood.predict(
        site / "next", write(tmp_path / "a.txt", pd.read_csv(DEMO / "interviews-en.csv").text[50])
    )
    assert 0 < answer.probability < 1
    assert 0 < answer.uncertainty < 1


def test_a_model_folder_runs_no_code(model, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    received = shutil.copytree(model, tmp_path / "received")
    weights = write(received / "weights.safetensors", pickle.dumps(Trap()))
    write_json(
        received / "model.json",
        read_json(model / "model.json") | {"weights_sha256": file_digest(weights)},
    )
    with pytest.raises(evimood.EvimoodError, match="Copy"):
        evimood.predict(received, demo_video())
    assert not (tmp_path / "sprung").exists()


def test_predict_embeds_text_in_the_precision_that_the_model_learned(study, tmp_path):
    folder, table = evimood.init(tmp_path / "mixed"), study / "here.csv"
    set_params(folder, {**TINY_TRAINING, "features.text.precision": "mixed"})
    evimood.add("here", table, "table", study=folder, scale="phq8", kinds=["text"])
    repro(folder, "severity")
    outputs = folder / "models" / "severity" / "here"
    expected = pd.read_parquet(outputs / "predictions.parquet").query("method == 'evimood'")
    words = write(tmp_path / "words.txt", pd.read_csv(table).text.iloc[-1])
    (answer,) = evimood.predict(outputs / "model", [words])
    assert answer.estimate == pytest.approx(expected.estimate.iloc[-1], abs=1e-4)
    with pytest.raises(evimood.EvimoodError, match="precision"):
        evimood.evaluate(outputs / "model", "there", study=study)
