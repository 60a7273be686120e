"""After a fix, the stored features that it affects are made again, and the rest are reused."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import evimood
from evimood.datasets.overlap import overlaps, sketch
from evimood.extraction.published import Features
from evimood.extractors.registry import Registry
from evimood.extractors.requests import Input, Requester
from evimood.media.sources import Source
from evimood.runtime.digests import digest
from evimood.runtime.layout import Study
from evimood.runtime.store import storing
from evimood.settings.params import Params
from evimood.stages import extract
from support.extracting import EXTRACTORS
from support.media import silence, speech, write_wav
from support.studies import write

TURNS = "start,end,speaker,text\n0,2.5,Interviewer,Why?\n3,5.5,Participant,{}"


def as_first_released(entry):
    """With no revision, and one row, as if the fault had changed it."""
    rows, metadata = pq.read_table(entry), pq.read_metadata(entry).metadata
    with storing(entry) as draft, pq.ParquetWriter(draft, rows.schema) as writer:
        writer.write_table(rows[:1])
        writer.add_key_value_metadata({"evimood.outcome": metadata[b"evimood.outcome"]})


def test_only_affected_entries_are_made_again_and_only_once(study):
    for name, level, words in ("plain", 1, "Tired."), ("odd", 0.01, "Tired. And low."):
        sound = np.r_[speech(1)[:40_000], silence(0.5), level * speech(2)[:40_000]]
        write_wav(study / f"{name}.wav", sound)
        write(study / f"{name}.csv", TURNS.format(words))
    rows = "subject,audio,transcript\nplain,plain.wav,plain.csv\nodd,odd.wav,odd.csv"
    evimood.add("clinic", write(study / "table.csv", rows), "table", study=study)
    opened = Study.open(study)

    def remade():
        results = extract.run(opened)[0].results
        return {key for key, result in results.items() if result.is_new}

    assert len(remade()) == 4
    for entry in opened.store.root.glob("*/*/*.parquet"):
        if entry.parts[-3] in {"voice", "text"}:
            as_first_released(entry)
    assert remade() == {("odd", "voice"), ("odd", "text")}
    assert remade() == set()


def test_a_released_model_still_knows_a_corpus_whose_transcripts_are_read_anew(study):
    table = write(study / "table.csv", "subject,text\n1,Why? Tired.\n2,Why? Low.")
    evimood.add("clinic", table, "table", study=study)
    folder = study / "features" / "clinic"
    extract.run(Study.open(study))
    quality = pq.read_table(folder / "quality.parquet")
    pq.write_table(
        quality.drop(["participant_by", "first_fingerprint"]), folder / "quality.parquet"
    )
    known = sketch(Features(folder), "12")
    write(table, table.read_text().replace("Why? ", ""))
    for _ in range(2):
        extract.run(Study.open(study))
        assert sketch(Features(folder), "12") != known
        assert overlaps(known, Features(folder), "12")


def test_a_key_is_the_one_that_the_first_release_made(study):
    opened, source = Study.open(study), Source(study / "a.wav")
    requester = Requester(opened.store, {source.path: "0" * 64})
    wanted = Input((source,), 2, ((3.0, 5.5),))
    assert requester.request(EXTRACTORS["voice"], wanted).key.startswith("83511b3141c1742b")


CHANGED_SETTINGS = {
    "voice": {"speech_threshold": 0.6, "min_silence_seconds": 1},
    "face": {"frames_per_second": 30},
    "appearance": {
        "model": "a.onnx",
        "mean": [1, 2, 3],
        "deviation": [4, 5, 6],
        "keep_crops": True,
    },
    "text": {"precision": "mixed", "keep_tokens": True},
    "transcription": {"model": "whisper-tiny"},
}


@pytest.mark.parametrize(
    ("features", "released"), [({}, "85c597b210b70897"), (CHANGED_SETTINGS, "041c4a0e90673d8c")]
)
def test_each_recipe_has_the_json_that_the_first_release_gave_it(tmp_path, features, released):
    write(tmp_path / "a.onnx", "weights")
    registry = Registry(Study(tmp_path, Params(features=features)))
    names = "voice", "face", "openface", "appearance", "text"
    recipes = {name: registry.named(name).recipe.model_dump() for name in names}
    transcribers = [registry.transcriber(language).recipe.model_dump() for language in (None, "zh")]
    assert digest([recipes, *transcribers]).startswith(released)
