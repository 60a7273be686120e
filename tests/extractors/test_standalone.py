import json
import subprocess

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer

import evimood
from evimood.errors import EvimoodError
from evimood.runtime.weights import MBERT, weights_folder
from support.dialogues import LAYOUTS, dialogue
from support.media import demo_video, silence, speech, write_wav
from support.studies import command, write


def test_the_command_reports_a_damaged_file_and_goes_on(tmp_path):
    write(tmp_path / "broken.wav", "not sound")
    words = ["evimood", "extract", "broken.wav", demo_video(), "--out", "out", "--kinds", "face"]
    said = command(tmp_path, *words, succeeds=False)
    assert "broken.wav: it is not audio or video" in said
    assert said.splitlines()[-1] == "1 extracted, 0 reused, 1 failed"
    (output,) = (tmp_path / "out").glob("*.*.parquet")
    assert output.name == "en001.face.parquet"
    assert set(pd.read_parquet(output).recording) == {"en001"}
    metadata = pq.read_schema(output).metadata
    assert metadata[b"evimood.format_version"] == b"1"
    assert json.loads(metadata[b"evimood.recipe"])["frames_per_second"] == 15
    assert "ai-edge-litert" in json.loads(metadata[b"evimood.provenance"])
    assert "0 extracted, 1 reused, 1 failed" in command(tmp_path, *words, succeeds=False)


def test_two_files_never_overwrite_each_other(tmp_path):
    files = [write_wav(tmp_path / folder / "a.wav", speech()) for folder in "xy"]
    with pytest.raises(EvimoodError, match="would both be written"):
        evimood.extract(files, tmp_path / "out")
    with pytest.raises(EvimoodError, match="Did you mean 'voice'"):
        evimood.extract(files[0], tmp_path / "out", ["vioce"])


def test_only_a_files_own_output_is_replaced_and_a_failure_removes_it(tmp_path):
    first, second = (write(tmp_path / p / "visit.txt", f"I am {p}.") for p in ("P1", "P2"))
    (done,) = evimood.extract(first, tmp_path / "out")
    before = done.output.read_bytes()
    with pytest.raises(EvimoodError, match="features of another file"):
        evimood.extract(second, tmp_path / "out")
    assert done.output.read_bytes() == before

    evimood.extract(write(first, "Edited. Twice."), tmp_path / "out")
    assert len(pd.read_parquet(done.output)) == 2
    assert evimood.extract(write(first, ""), tmp_path / "out")[0].status == "failed"
    assert not done.output.exists()

    write(done.output, "the user's own")
    with pytest.raises(EvimoodError, match="Evimood did not write it"):
        evimood.extract(second, tmp_path / "out")


def test_a_video_that_breaks_loses_each_of_its_outputs(tmp_path):
    video = write(tmp_path / "a.mp4", demo_video().read_bytes())
    evimood.extract(video, tmp_path / "out", ["voice", "face"])
    results = evimood.extract(write(video, "damaged"), tmp_path / "out", ["voice", "face"])
    assert [result.status for result in results] == ["failed", "failed"]
    assert not any((tmp_path / "out").glob("a.*"))
    assert pd.read_csv(tmp_path / "out" / "measures.csv").empty


def test_calls_can_share_a_folder(tmp_path):
    calls = []
    for name, repeats in ("short", 1), ("long", 40), ("long", 40):
        if not (tmp_path / f"{name}.wav").exists():
            write_wav(tmp_path / f"{name}.wav", np.tile(speech(), repeats))
        words = ["evimood", "extract", f"{name}.wav", "--out", "out"]
        calls.append(subprocess.Popen(words, cwd=tmp_path))
    assert [call.wait() for call in calls] == [0, 0, 0]
    outputs = sorted(path.name for path in (tmp_path / "out").iterdir())
    tables = ["measures-dictionary.csv", "measures.csv", "measures.parquet"]
    assert outputs == ["long.voice.parquet", *tables, "short.voice.parquet"]
    assert pd.read_csv(tmp_path / "out" / "measures.csv").recording.tolist() == ["long", "short"]


def test_turns_beside_a_sound_file_select_the_participant(tmp_path):
    sound = write_wav(tmp_path / "a.wav", np.r_[speech(1)[:40_000], silence(0.5), speech(2)])
    rttm = "SPEAKER a 1 0 2.5 <NA> <NA> S0 <NA> <NA>\nSPEAKER a 1 3 2.5 <NA> <NA> S1 <NA> <NA>"
    files = [sound, write(tmp_path / "a.rttm", rttm)]
    (result,) = evimood.extract(files, tmp_path / "out", speaker="S1")
    assert pd.read_parquet(result.output).time.between(3, 5.5).all()
    for given, speaker in (files, "S2"), (files, None), (sound, "S1"):
        (result,) = evimood.extract(given, tmp_path / "out", speaker=speaker)
        assert (result.status, result.output) == ("failed", None)


def test_no_layout_puts_the_interviewers_words_into_the_features(tmp_path):
    turns = dialogue(*[("Nora Vale", "Is it hopeless?"), ("Sam Reed", "I like tomatoes.")] * 2)
    files = [
        write(tmp_path / f"{number}-{name}", layout(turns))
        for number, (name, layout) in enumerate(LAYOUTS.items())
    ]
    params = write(tmp_path / "params.yaml", "features: {text: {keep_tokens: true}}")
    results = evimood.extract(files, tmp_path / "out", speaker="Sam Reed", params=params)
    tokenizer = Tokenizer.from_file(str(weights_folder() / MBERT.folder / "tokenizer.json"))
    expected = [tokenizer.encode("I like tomatoes.").ids] * 2
    assert len(results) == len(LAYOUTS)
    for result in results:
        assert list(map(list, pd.read_parquet(result.output).token_ids)) == expected


def test_a_short_openface_file_reports_how_much_it_covers(tmp_path):
    rows = [f"{n},0,{n / 10},0.98,1,1.5" for n in range(10)]
    header = "frame,face_id,timestamp,confidence,success,AU12_r"
    files = [write(tmp_path / "a.csv", "\n".join([header, *rows]))]
    files.append(write_wav(tmp_path / "a.wav", silence(5)))
    (result,) = evimood.extract(files, tmp_path / "out", ["face"])
    assert "the OpenFace file covers 20% of the recording's 5 s" in result.reason
