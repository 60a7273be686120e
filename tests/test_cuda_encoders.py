"""The text and speech encoders on CUDA, where there is a GPU. They have random weights."""

import numpy as np
import pytest
import torch

from evimood.estimators.repeatable import repeatable
from evimood.estimators.sequential.top_layers import TopLayers
from evimood.extractors.base import Audio, Stretch
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.speech.embeddings import embed_speech
from evimood.extractors.text.embeddings import embed
from evimood.extractors.text.network import load_encoder
from evimood.runtime.worker import Context
from support.encoders import declare, speech_encoder, text_encoder

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA device")

SENTENCES = [[0, *range(5, 5 + length), 2] for length in (1, 2, 9, 30)]


def assert_alike_on_both(work):
    results = []
    for name in "cpu", "cuda":
        with repeatable(name) as device:
            results.append(work(device))
    np.testing.assert_allclose(*results, atol=1e-4 * np.abs(results[0]).max())


@pytest.mark.parametrize("family", ["bert", "mpnet", "t5"])
def test_text_embeddings_equal_the_cpus(tmp_path, family):
    pooling, dense = {"pooling_mode": "weightedmean"}, torch.eye(5, 32)
    folder = EncoderFolder("text", declare(text_encoder(tmp_path, family), pooling, dense=dense))
    assert_alike_on_both(lambda device: embed(SENTENCES, load_encoder(folder, device), Context()))


@pytest.mark.parametrize("family", ["wav2vec2", "wavlm", "hubert", "whisper"])
def test_speech_embeddings_equal_the_cpus(tmp_path, family):
    folder = EncoderFolder("speech", speech_encoder(tmp_path, family))
    samples = np.random.default_rng(0).normal(0, 0.1, 32_000).astype(np.float32)
    audio = Audio(lambda: iter([Stretch(0, samples, 16_000)]), 1)
    assert_alike_on_both(lambda device: next(embed_speech(audio, folder, 2, device))["embedding"])


def test_the_top_layers_gradient_equals_the_cpus(tmp_path):
    folder = text_encoder(tmp_path, "mpnet")

    def gradient(device):
        front = TopLayers(folder, 2, device)
        front(front.inputs([SENTENCES]))[0, 0].backward()
        return torch.cat([p.grad.flatten() for p in front.parameters()]).cpu().numpy()

    assert_alike_on_both(gradient)
