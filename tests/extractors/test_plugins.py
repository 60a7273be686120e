"""A plugin's life in a study: what it is given, when it extracts again, and how it can fail."""

import sys

import numpy as np
import pandas as pd
import pytest

import evimood
from evimood.corpora.reading import read_corpora
from evimood.errors import EvimoodError
from evimood.extraction.engine import Extraction
from evimood.extraction.fingerprint import corpus_fingerprint
from evimood.extraction.published import Features
from evimood.extraction.running import tasks_for
from evimood.extractors import registry
from evimood.extractors.built_in import BuiltIn
from evimood.extractors.registry import Registry, built_in_classes
from evimood.extractors.requests import Input, Request
from evimood.media.sources import Source
from evimood.reporting.feature_methods import feature_sentences
from evimood.runtime.layout import Study
from support.extracting import EXTRACTORS, recipes_of, run
from support.media import shot, write_video
from support.studies import command, set_params, write

LENGTH = """
from pathlib import Path

import evimood


class Length(evimood.Extractor):
    input = "words"

    class Settings(evimood.Extractor.Settings):
        scale: float = 1
        lexicon: Path | None = None

    def extract(self, words):
        return {"letters": self.settings.scale * len(words.text)}
"""
TABLE = "subject,text\n1,I slept badly.\n2,Fine.\n3,Tired all day."


def with_plugin(study, code=LENGTH, name="length", **settings):
    write(study / "lab.py", code)
    set_params(
        study, {"features.plugins": {name: {"extractor": "lab:Length", "settings": settings}}}
    )
    return Study.open(study)


@pytest.fixture
def clinic(study):
    with_plugin(study)
    evimood.add("clinic", write(study / "table.csv", TABLE), "table", study=study, kinds=["length"])
    return study


def extracted(study):
    opened = Study.open(study)
    return Extraction.of(opened, lambda entries: None).run([read_corpora(opened)["clinic"]])[0]


def is_extracted_again(study):
    return any(result.is_new for result in extracted(study).results.values())


def fingerprint(study):
    opened = Study.open(study)
    return corpus_fingerprint(opened, read_corpora(opened)["clinic"])


def test_a_change_of_code_settings_or_files_extracts_again_and_a_comment_does_not(clinic):
    assert is_extracted_again(clinic)
    before = fingerprint(clinic)
    with_plugin(clinic, f"# a note\n{LENGTH}", scale=1.0)
    set_params(clinic, {"features.voice.speech_threshold": 0.6})
    assert fingerprint(clinic) == before
    assert not is_extracted_again(clinic)
    write(clinic / "words.txt", "tired")
    for change in (
        lambda: with_plugin(clinic, LENGTH.replace("* len", "+ len")),
        lambda: with_plugin(clinic, scale=2),
        lambda: with_plugin(clinic, lexicon="words.txt"),
        lambda: write(clinic / "words.txt", "weary"),
    ):
        change()
        assert before != (before := fingerprint(clinic))
        assert is_extracted_again(clinic)
    assert "lab" not in sys.modules


def test_a_plugin_can_be_versioned_by_hand(clinic):
    pinned = LENGTH.replace('"words"', '"words"\n    tracks_code = False\n    version = 1')
    with_plugin(clinic, pinned)
    extracted(clinic)
    with_plugin(clinic, pinned.replace("* len", "+ len"))
    assert not is_extracted_again(clinic)
    with_plugin(clinic, pinned.replace("version = 1", "version = 2"))
    assert is_extracted_again(clinic)


def test_it_changes_no_other_recipe_and_a_run_with_nothing_to_do_never_imports_it(clinic):
    marker = clinic / "imported"
    opened = with_plugin(clinic, f"open({str(marker)!r}, 'w')\n{LENGTH}")
    assert recipes_of(opened) == {name: extractor.recipe for name, extractor in EXTRACTORS.items()}
    extracted(clinic)
    marker.unlink()
    fingerprint(clinic)
    assert not is_extracted_again(clinic)
    assert not marker.exists()


def test_a_bug_fails_one_recording_and_says_where(clinic):
    with_plugin(clinic, LENGTH.replace("* len(words.text)", "/ (len(words.text) - 5)"))
    results = extracted(clinic).results
    assert [result.outcome.status for result in results.values()] == ["ok", "failed", "ok"]
    failure = results["2", "length"]
    assert "a bug raised ZeroDivisionError in lab.py, line 15" in failure.outcome.reason
    assert "EVIMOOD_DEBUG=1" in failure.outcome.reason
    assert "tried again" not in failure.outcome.reason
    assert not failure.is_transient
    with_plugin(clinic)
    assert extracted(clinic).results["2", "length"].outcome.status == "ok"


def test_a_recording_with_other_columns_fails(clinic, tmp_path):
    with_plugin(
        clinic, LENGTH.replace('{"letters"', '{"short" if "Fine" in words.text else "letters"')
    )
    corpus = extracted(clinic)
    assert "lacks 'letters', and also has 'short'" in corpus.results["2", "length"].outcome.reason
    corpus.write(tmp_path / "clinic")
    features = Features(tmp_path / "clinic")
    assert features.model_input("length", features.rows("length", "1")).tolist() == [[14]]
    assert features.rows("length", "2") is None


def test_its_citations_are_not_sought_in_evimoods_bibliography(clinic, tmp_path):
    with_plugin(clinic, LENGTH.replace('"words"', '"words"\n    methods = "As in [lee2020]."'))
    extracted(clinic).write(tmp_path / "clinic")
    assert feature_sentences([Features(tmp_path / "clinic")])[-1] == "As in (lee2020)."


def test_the_store_knows_the_entries_of_a_plugin_that_has_gone(clinic):
    extracted(clinic)
    store = Study.open(clinic).store
    assert [area for area, _ in store.files(built_in_classes())] == ["plugins/length"] * 6


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(evimood.Extractor):", ":", "Make it a subclass of evimood.Extractor"),
        ('"words"', '"video"', 'Set input = "audio", "words" or "face"'),
        ("def extract", "def extrakt", "it has no method `extract`"),
        ("class Length", "class Lenght", "cannot import lab:Length"),
        ("import evimood", "import evimood; 1 / 0", r"ZeroDivisionError.*lab.py, line 4"),
        ("scale: float = 1", "scales: float = 1", "scale: unknown key. Did you mean 'scales'"),
        ('"words"', '"words"\n    version = "new"', "version: Input should be a valid integer"),
    ],
)
def test_a_faulty_class_is_refused_before_any_work(clinic, old, new, expected):
    with_plugin(clinic, LENGTH.replace(old, new), scale=2)
    with pytest.raises(EvimoodError, match=expected):
        evimood.check(clinic)


@pytest.mark.parametrize("name", ["voice", "Text", "transcript", "transcripts", "evidep", "type"])
def test_a_name_that_is_taken_is_refused(study, name):
    with pytest.raises(EvimoodError, match=f"features.plugins.{name}: the name '{name}' is taken"):
        Registry(with_plugin(study, name=name))


@pytest.mark.parametrize(
    ("key", "value", "suggestion"),
    [
        ("corpora.clinic.kinds", ["lenght"], "length"),
        ("corpora.clinic.filters", {"txt": {"min_seconds": 1}}, "text"),
        ("severity.modalities", ["voise"], "voice"),
        ("sequential.modalities", ["lengh"], "length"),
    ],
)
def test_a_misspelt_kind_gets_a_suggestion(clinic, key, value, suggestion):
    set_params(clinic, {key: value})
    with pytest.raises(EvimoodError, match=f"{key}: .* Did you mean '{suggestion}'"):
        evimood.check(clinic)


def test_an_installed_package_brings_its_kind_to_every_command(tmp_path, monkeypatch):
    site = tmp_path / "site-packages"
    write(site / "lab.py", LENGTH)
    write(site / "lab-1.0.dist-info" / "METADATA", "Name: lab\nVersion: 1.0")
    write(
        site / "lab-1.0.dist-info" / "entry_points.txt", "[evimood.extractors]\nlength=lab:Length"
    )
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=":")
    write(tmp_path / "a.txt", "Fine.")
    words = "evimood", "extract", "a.txt", "--out", "out", "--kinds", "length"
    for code, letters in (LENGTH, 5), (LENGTH.replace("* len", "+ len"), 6):
        write(site / "lab.py", code)
        command(tmp_path, *words)
        assert pd.read_parquet(tmp_path / "out" / "a.length.parquet").letters.tolist() == [letters]


FACES = """
import evimood


class Length(evimood.Extractor):
    input = "face"
    frames_per_second, pixels = 10, 32

    def extract(self, faces):
        for face in faces:
            yield {"time": face.time, "left": face.landmarks[:, 0].mean(), "side": len(face.image)}
"""


def test_only_the_participants_face_reaches_it_in_the_shared_pass(study, tmp_path):
    opened = with_plugin(study, FACES)
    frames = shot(9, 10, x=150) + shot(1, 40) + shot(9, 10, x=150)
    wanted = Input((Source(write_video(tmp_path / "a.mkv", frames)),))
    ((rows, outcome),) = run("length", wanted, study=opened)
    ((face, _),) = run("face", wanted)
    np.testing.assert_array_equal(rows.time, face.time[face.success == 1])
    assert 0.9 < rows.time.min() < rows.time.max() < 5
    assert (set(rows.side), outcome.share_tracked) == ({32}, 40 / 60)
    extractors = EXTRACTORS["face"], Registry(opened).named("length")
    assert len(list(tasks_for([Request(e, wanted, tmp_path / e.name) for e in extractors]))) == 1


def test_a_built_in_kind_is_one_line_of_the_registry_and_can_be_off(clinic, monkeypatch):
    class Pace(BuiltIn):
        name, input = "pace", "words"

        @classmethod
        def is_enabled(cls, features):
            return features.text.keep_tokens

    monkeypatch.setattr(registry, "BUILT_IN", [*registry.BUILT_IN, Pace])
    set_params(clinic, {"corpora.clinic.kinds": "all"})
    assert read_corpora(Study.open(clinic))["clinic"].kinds == ["text", "length"]
    set_params(clinic, {"features.text.keep_tokens": True})
    assert read_corpora(Study.open(clinic))["clinic"].kinds == ["text", "pace", "length"]
