"""With a stand-in for Hugging Face."""

import shutil
from types import SimpleNamespace

import huggingface_hub
import pytest

from evimood.errors import EvimoodError
from evimood.extractors.recipes import differing_fields
from evimood.extractors.registry import Registry, built_in_of
from support.encoders import study_with, text_encoder

FIRST, LATER = "a" * 40, "b" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    model = text_encoder(tmp_path / "published")
    hub = SimpleNamespace(main=FIRST, downloads=[], is_cut_off=False)

    def download(repository, revision, local_dir, allow_patterns):
        shutil.copytree(model, local_dir, dirs_exist_ok=True)
        if hub.is_cut_off:
            raise OSError("the connection was lost")
        hub.downloads.append(revision)

    monkeypatch.setenv("EVIMOOD_WEIGHTS", str(tmp_path / "weights"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(
        huggingface_hub, "model_info", lambda *a, **k: SimpleNamespace(sha=hub.main)
    )
    return hub


def recipe(folder, name):
    return Registry(study_with(folder, text={"model": name})).named("text").recipe


def test_a_model_stays_at_the_commit_that_was_first_downloaded(tmp_path, hub):
    first = recipe(tmp_path, "lab/encoder")
    assert (first.weights["origin"], first.weights["revision"]) == ("lab/encoder", FIRST)
    hub.main = LATER
    assert recipe(tmp_path, "lab/encoder") == recipe(tmp_path, f"lab/encoder@{FIRST}") == first
    assert recipe(tmp_path, f"lab/encoder@{LATER}").weights["revision"] == LATER
    assert hub.downloads == [FIRST, LATER]
    assert not differing_fields(first, recipe(tmp_path, "published"))


def test_a_download_that_was_cut_off_is_made_again(tmp_path, hub):
    hub.is_cut_off = True
    with pytest.raises(EvimoodError, match=r"features.text.model: .*connection was lost"):
        recipe(tmp_path, "lab/encoder")
    hub.is_cut_off = False
    recipe(tmp_path, "lab/encoder")
    assert hub.downloads == [FIRST]


def test_a_trained_model_names_its_encoder_only_where_that_needs_no_download(tmp_path, hub):
    text = built_in_of(recipe(tmp_path, "lab/encoder"))
    named = {"features.text.model": f"lab/encoder@{FIRST}"}
    assert text.model_params(tmp_path / "weights") == named
    assert text.model_params(tmp_path / "another site") == {}
    assert f"lab/encoder@{FIRST}" in text.weights_remedy
