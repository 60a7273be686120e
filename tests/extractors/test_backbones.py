import json

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper
from safetensors.torch import save_file
from transformers import ResNetConfig, ResNetForImageClassification

from evimood.errors import EvimoodError
from evimood.extractors.appearance.backbones import load_embedder
from evimood.extractors.appearance.choosing import choose_backbone
from evimood.extractors.requests import Input
from evimood.media.sources import Source
from evimood.runtime.layout import Study
from evimood.settings.params import parse_params
from support.extracting import recipes_of, run
from support.media import pictures, write_video
from support.studies import write

CROPS = np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)
SCALING = {"mean": [10, 20, 30], "deviation": [2, 4, 8]}


def study_with(folder, **appearance):
    return Study(folder, parse_params({"features": {"appearance": appearance}}, "the test"))


def embed(study):
    backbone = choose_backbone(study)
    return load_embedder(backbone.path, backbone.recipe, 64, torch.device("cpu"), 1)(CROPS)


def write_channel_means(path, shape):
    """An ONNX model whose embedding is the mean of each channel."""
    node = helper.make_node("ReduceMean", ["x"], ["y"], axes=[1, 2] if shape[-1] == 3 else [2, 3])
    ends = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
        for n, s in [("x", shape), ("y", None)]
    ]
    graph = helper.make_graph([node], "means", ends[:1], ends[1:])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return write(path, model.SerializeToString())


@pytest.mark.parametrize("architecture", ["torchvision", "caffe"])
def test_a_transformers_resnet_gives_what_transformers_gives(tmp_path, architecture):
    torch.manual_seed(0)
    is_caffe = architecture == "caffe"
    reference = ResNetForImageClassification(ResNetConfig(downsample_in_bottleneck=is_caffe)).eval()
    reference.save_pretrained(tmp_path / "chosen")
    scaling = {"image_mean": [0.2, 0.4, 0.6], "image_std": [0.4, 0.2, 0.8]}
    write(tmp_path / "chosen" / "preprocessor_config.json", json.dumps(scaling))
    pixels = (torch.tensor(CROPS) / 255 - torch.tensor([0.2, 0.4, 0.6])) / torch.tensor(
        [0.4, 0.2, 0.8]
    )
    choice = {"model": "chosen"}
    if is_caffe:
        reference.resnet.embedder.pooler = torch.nn.MaxPool2d(3, 2, ceil_mode=True)
        choice = {
            "model": "chosen/model.safetensors",
            "mean": [51, 102, 153],
            "deviation": [102, 51, 204],
        }
    with torch.no_grad():
        expected = reference.resnet(pixels.permute(0, 3, 1, 2)).pooler_output.flatten(1)
    embeddings = embed(study_with(tmp_path, architecture=architecture, **choice))
    np.testing.assert_allclose(embeddings, expected, atol=1e-4 * expected.max().item())


@pytest.mark.parametrize("shape", [["n", 3, 64, 64], [1, 3, 64, 64], ["n", 64, 64, 3]])
def test_an_onnx_model_gets_the_chosen_preprocessing(tmp_path, shape):
    write_channel_means(tmp_path / "chosen.onnx", shape)
    embeddings = embed(study_with(tmp_path, model="chosen.onnx", channels="bgr", **SCALING))
    expected = (CROPS[..., ::-1].mean(axis=(1, 2)) - SCALING["mean"]) / SCALING["deviation"]
    np.testing.assert_allclose(embeddings, expected, rtol=1e-4)


def test_the_choice_sets_the_embeddings_width_and_the_recipe(tmp_path):
    write_channel_means(tmp_path / "chosen.onnx", ["n", 3, 64, 64])
    study = study_with(tmp_path, model="chosen.onnx", pixels=64, **SCALING)
    video = Source(write_video(tmp_path / "a.mkv", pictures()[:3]))
    ((rows, _),) = run("appearance", Input((video,)), study=study)
    assert np.stack(rows.embedding).shape == (2, 3)
    before = recipes_of(study)
    write_channel_means(tmp_path / "chosen.onnx", [1, 3, 64, 64])
    assert [name for name, new in recipes_of(study).items() if new != before[name]] == [
        "appearance"
    ]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"model": "chosen.onnx"}, "Set mean and deviation"),
        ({"model": "chosen.onnx", **SCALING}, "cannot embed crops of 64 pixels"),
        ({"model": "gone.onnx", **SCALING}, "cannot read"),
        ({"model": "chosen.pth"}, "can run code"),
        ({"model": "chosen.safetensors", **SCALING}, "does not hold a ResNet-50"),
        ({"mean": [0.5] * 3, "deviation": [0.5] * 3}, "Multiply them by 255"),
    ],
)
def test_an_unusable_choice_is_refused(tmp_path, choice, cause):
    write_channel_means(tmp_path / "chosen.onnx", ["n", 3, 112, 112])
    save_file({"other": torch.zeros(1)}, tmp_path / "chosen.safetensors")
    with pytest.raises(EvimoodError, match=cause):
        embed(study_with(tmp_path, **choice))
