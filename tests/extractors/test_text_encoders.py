"""`features.text.model`, on tiny models with random weights."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from sklearn.metrics.pairwise import paired_cosine_distances
from transformers import AutoModel, AutoTokenizer

from evimood.errors import EvimoodError
from evimood.extractors.recipes import require_same_recipes
from evimood.extractors.registry import Registry
from evimood.extractors.requests import Input
from support.encoders import declare, study_with, text_encoder
from support.extracting import RECIPES, run

SENTENCES = ["I sleep badly.", "No.", "Most days are the Same, I think."]


def embed(folder, text=None, **settings):
    study = study_with(folder.parent, text={"model": folder.name, **settings})
    ((rows, outcome),) = run("text", Input(lines=((0, text or " ".join(SENTENCES)),)), study=study)
    assert outcome.status == "ok"
    return rows


def recipe(folder):
    return Registry(study_with(folder.parent, text={"model": folder.name})).named("text").recipe


@torch.no_grad()
def states(folder):
    """Each sentence by itself, with no padding."""
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    encoder = model.encoder if model.config.model_type == "t5" else model
    inputs = (tokenizer(sentence, return_tensors="pt").input_ids for sentence in SENTENCES)
    return [encoder(ids).last_hidden_state[0].numpy() for ids in inputs]


def change_config(folder, name="config.json", **values):
    (folder / name).write_text(json.dumps(json.loads((folder / name).read_bytes()) | values))


@pytest.mark.parametrize("family", ["bert", "roberta", "mpnet", "distilbert", "t5"])
def test_a_plain_model_gives_the_mean_of_its_last_layer_in_either_precision(tmp_path, family):
    folder = text_encoder(tmp_path / "model", family)
    exact = np.stack(embed(folder).embedding)
    np.testing.assert_allclose(exact, [s.mean(axis=0) for s in states(folder)], atol=1e-5)
    quick, centre = np.stack(embed(folder, precision="mixed").embedding), exact.mean(axis=0)
    assert 0 < paired_cosine_distances(exact - centre, quick - centre).max() < 0.01


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda s: s.mean(0) * np.sqrt(len(s))),
        ({"pooling_mode": "weightedmean"}, lambda s: np.average(s, 0, np.arange(len(s)) + 1)),
        ({"pooling_mode": ["mean", "max"]}, lambda s: np.r_[s.mean(0), s.max(0)]),
    ],
)
def test_the_declared_pooling_is_used(tmp_path, pooling, expected):
    folder = declare(text_encoder(tmp_path / "model"), pooling)
    wanted = list(map(expected, states(folder)))
    np.testing.assert_allclose(np.stack(embed(folder).embedding), wanted, atol=1e-4)


def test_declared_layers_follow_the_pooling(tmp_path):
    matrix = torch.randn(5, 32, generator=torch.Generator().manual_seed(0)) / 5
    folder = declare(text_encoder(tmp_path / "model"), {}, dense=matrix, is_normalised=True)
    projected = np.tanh([matrix.numpy() @ s.mean(axis=0) for s in states(folder)])
    wanted = projected / np.linalg.norm(projected, axis=1, keepdims=True)
    np.testing.assert_allclose(np.stack(embed(folder).embedding), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("family", "declared", "lengths"),
    [("bert", None, [64, 64]), ("roberta", None, [64, 64]), ("bert", 33, [33] * 4)],
)
def test_text_past_the_length_limit_is_split(tmp_path, family, declared, lengths):
    folder = declare(text_encoder(tmp_path / "model", family), {}, declared)
    assert embed(folder, "ab " * 62).tokens.tolist() == lengths
    assert len(embed(folder, "ab " * 62 + "c")) == len(lengths) + 1


def test_a_recipe_follows_the_files_and_not_their_place(tmp_path):
    folder = text_encoder(tmp_path / "model")
    first = recipe(folder)
    assert recipe(shutil.copytree(folder, tmp_path / "copy")) == first
    for other in RECIPES["text"], recipe(declare(folder, {"pooling_mode": "cls"})):
        with pytest.raises(EvimoodError, match=r"differ from these in .*weights"):
            require_same_recipes({"text": first}, {"text": other})


def only_a_pickle(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def a_layer_less(folder):
    stored = load_file(folder / "model.safetensors")
    kept = {name: value.clone() for name, value in stored.items() if "layer.2" not in name}
    save_file(kept, folder / "model.safetensors")


def another_module(folder):
    (folder / "modules.json").write_text('[{"path": "", "type": "custom_st.Transformer"}]')


def no_tokenizer(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (only_a_pickle, "no model.safetensors"),
        (a_layer_less, "its weights lack"),
        (another_module, "has a module custom_st.Transformer"),
        (no_tokenizer, "no tokenizer"),
        (lambda f: change_config(f, auto_map={"AutoModel": "mine.Model"}), "code of its own"),
        (lambda f: change_config(f, "tokenizer_config.json", auto_map=["a"]), "code of its own"),
        (lambda f: change_config(f, attn_implementation="some/kernel"), "code of its own"),
        (lambda f: change_config(f, model_type="unheard-of"), "transformers cannot open it"),
        (lambda f: (f / "config.json").write_text("{"), "config.json is missing or damaged"),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut"), "transformers cannot open it"),
    ],
)
def test_an_unusable_model_stops_the_run_with_its_key_and_cause(tmp_path, damage, cause):
    damage(folder := text_encoder(tmp_path / "model"))
    with pytest.raises(EvimoodError, match=f"features.text.model: .*{cause}"):
        embed(folder)


def test_a_name_that_is_no_folder_or_repository_is_refused(tmp_path):
    with pytest.raises(EvimoodError, match="neither a model's folder nor"):
        Registry(study_with(tmp_path, text={"model": "./my/model"})).named("text")
