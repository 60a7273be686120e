import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

import evimood
from evimood.errors import EvimoodError
from support.media import demo_video, speech, write_wav
from support.studies import command, write


def test_the_command_reports_a_damaged_file_and_goes_on(tmp_path):
    write(tmp_path / "broken.wav", "not sound")
    words = ["evimood", "extract", "broken.wav", demo_video(), "--out", "out", "--kinds", "face"]
    said = command(tmp_path, *words, succeeds=False)
    assert "broken.wav: it is not audio or video" in said
    assert said.splitlines()[-1] == "1 extracted, 0 reused, 1 failed"
    (output,) = (tmp_path / "out").iterdir()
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
