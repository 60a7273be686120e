"""The CUDA paths, where there is a GPU. No test here needs pretrained weights."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from sklearn.base import clone
from torchvision.models import resnet50

import evimood
from evimood.estimators.repeatable import repeatable
from evimood.estimators.severity.fine_tuning import fit_encoder
from evimood.extractors.appearance.backbones import load_embedder
from evimood.extractors.appearance.choosing import Backbone, choose_backbone
from evimood.settings.severity import FineTuningSettings
from support.extracting import DEFAULTS
from support.features import SMALL, people, planted_visits

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA device")

PREDICT_FROM_PICKLE = """
import pickle, sys, torch
assert not torch.cuda.is_available()
model, visits = pickle.load(sys.stdin.buffer)
pickle.dump(model.predict(visits), sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    return planted_visits(tmp_path_factory.mktemp("planted") / "clinic", people(60))


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    path = tmp_path_factory.mktemp("backbone") / "resnet.safetensors"
    with repeatable("cpu"):
        save_file(resnet50().state_dict(), path)
    return Backbone(path, choose_backbone(DEFAULTS).recipe)


@pytest.mark.parametrize("regressor", ["EviDepRegressor", "EvimoodRegressor"])
def test_a_fit_learns_repeats_and_answers_alike_on_a_machine_with_no_gpu(visits, regressor):
    train, test = visits[:40], visits[40:]
    model = getattr(evimood, regressor)(**SMALL)
    allocations = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    estimates = model.fit(train).predict(test)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocations
    assert np.abs(estimates - test.y).mean() < 0.7 * np.abs(np.median(train.y) - test.y).mean()
    np.testing.assert_array_equal(clone(model).fit(train).predict(test), estimates)

    elsewhere = subprocess.run(
        [sys.executable, "-c", PREDICT_FROM_PICKLE],
        input=pickle.dumps((model, test)),
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        stdout=subprocess.PIPE,
        check=True,
    )
    np.testing.assert_allclose(pickle.loads(elsewhere.stdout), estimates, atol=1e-3)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_fitting_leaves_a_notebooks_gpu_as_it_was(visits, device):
    torch.cuda.manual_seed(12345)
    state = torch.cuda.get_rng_state()
    evimood.EviDepRegressor(**SMALL, device=device).fit(visits[:12]).predict(visits[12:14])
    assert torch.equal(torch.cuda.get_rng_state(), state)
    assert torch.backends.cudnn.allow_tf32
    assert not torch.are_deterministic_algorithms_enabled()


def test_appearance_embeddings_equal_the_cpus(backbone):
    crops, embeddings = np.random.default_rng(0).integers(0, 256, (4, 112, 112, 3), np.uint8), []
    for name in "cpu", "cuda":
        with repeatable(name) as device:
            embeddings.append(load_embedder(backbone.path, backbone.recipe, 112, device, 1)(crops))
    np.testing.assert_allclose(*embeddings, atol=1e-4 * np.abs(embeddings[0]).max())


def test_fine_tuning_repeats(backbone, tmp_path):
    train = planted_visits(tmp_path / "clinic", people(12), kinds=["appearance"])
    settings, embeddings = FineTuningSettings(updates=5, batch_size=8), []
    for _ in range(2):
        with repeatable("cuda") as device:
            encoder = fit_encoder(train, backbone, settings, 0, device)
            embeddings.append(encoder.embeddings(train.timeline(0))["appearance"])
    assert embeddings[0].std() > 0
    np.testing.assert_array_equal(*embeddings)
