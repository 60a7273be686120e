"""A CUDA GPU beside this machine's cores, on invented inputs. It downloads nothing.

    python benchmarks/gpu.py [CASE...]

The networks get random weights, which cost the same time as the pretrained ones.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file
from studies import change
from torchvision.models import resnet50
from transformers import (
    BertConfig,
    BertModel,
    Wav2Vec2Config,
    Wav2Vec2FeatureExtractor,
    Wav2Vec2Model,
)

import evimood
from evimood.extractors.appearance.backbones import load_embedder
from evimood.extractors.appearance.choosing import choose_backbone
from evimood.extractors.appearance.embedding import _BATCH_CROPS
from evimood.extractors.base import Audio, Stretch
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.speech.embeddings import embed_speech
from evimood.extractors.text.embeddings import embed as embed_sentences
from evimood.extractors.text.network import load_encoder
from evimood.runtime.devices import torch_device
from evimood.runtime.layout import Study
from evimood.runtime.worker import Context
from evimood.stages import run_stage

_CPU_THREADS = 2
_PAPER_SIZE = {
    "segments": {"seconds": 200},
    "network": {"width": 128},
    "training": {"batch_size": 4, "learning_rate": 0.0001},
}


def compare(title, work, warms_up=True):
    """`work` takes the name of a device, and returns an array."""
    seconds, results = [], []
    for device in "cpu", "cuda":
        if warms_up:
            work(device)
        started = time.perf_counter()
        results.append(work(device))
        seconds.append(time.perf_counter() - started)
    difference = np.abs(results[0] - results[1]).max() / np.abs(results[0]).max()
    print(f"{title}: CPU {seconds[0]:.2f} s, GPU {seconds[1]:.3f} s")
    print(f"  ratio {seconds[0] / seconds[1]:.1f}; largest relative difference {difference:.0e}")


def resnet(scratch):
    save_file(resnet50().state_dict(), path := scratch / "resnet.safetensors")
    recipe = choose_backbone(Study.open(evimood.init(scratch / "study"))).recipe
    crops = np.random.default_rng(0).integers(0, 256, (256, 112, 112, 3), np.uint8)
    embedders = {
        name: load_embedder(path, recipe, 112, torch_device(name, _CPU_THREADS), _CPU_THREADS)
        for name in ("cpu", "cuda")
    }

    def embed(name):
        batches = np.array_split(crops, max(1, len(crops) // _BATCH_CROPS[name]))
        return np.concatenate(list(map(embedders[name], batches)))

    compare("ResNet-50, 256 crops", embed)


def mbert(scratch):
    BertModel(BertConfig()).save_pretrained(scratch)
    folder = EncoderFolder("features.text.model", scratch)
    sentences = np.random.default_rng(0).integers(0, 30_000, (512, 32)).tolist()

    def embed(name):
        device = torch_device(name, _CPU_THREADS)
        return np.stack(embed_sentences(sentences, load_encoder(folder, device), Context()))

    compare("mBERT, 512 sentences of 32 tokens", embed)


def speech(scratch):
    Wav2Vec2Model(Wav2Vec2Config()).save_pretrained(scratch)
    Wav2Vec2FeatureExtractor().save_pretrained(scratch)
    folder = EncoderFolder("features.speech.model", scratch)
    sounds = np.random.default_rng(0).normal(0, 0.1, (20, 3 * 16_000)).astype(np.float32)
    audio = Audio(lambda: (Stretch(4 * n, sound, 16_000) for n, sound in enumerate(sounds)), 1)

    def embed(name):
        parts = embed_speech(audio, folder, 6, torch_device(name, _CPU_THREADS))
        return np.concatenate([part["embedding"] for part in parts])

    compare("wav2vec 2.0 to layer 6, 20 stretches of 3 s", embed)


def invented_study(folder):
    """100 subjects, each with five minutes of 40 features, one of which follows the score."""
    study, generator = evimood.init(folder), np.random.default_rng(0)
    table = pd.DataFrame({"subject": range(100), "score": generator.integers(0, 25, 100)})
    table["features"] = [f"{subject}.parquet" for subject in table.subject]
    (data := study / "data").mkdir(exist_ok=True)
    for row in table.itertuples():
        frames = pd.DataFrame(generator.normal(size=(1500, 40))).add_prefix("measure")
        frames["measure0"] += (row.score + generator.normal(0, 4)) / 10
        frames.assign(time=frames.index / 5).to_parquet(data / row.features)
    table.to_csv(data / "visits.csv", index=False)
    evimood.add("clinic", data / "visits.csv", "table", study=study, scale="phq8")
    return study


def evidep(scratch):
    visits = evimood.load(invented_study(scratch), "clinic")
    for title, options in ("default size", {}), ("the paper's size", _PAPER_SIZE):

        def fit(device, options=options):
            model = evimood.EviDepRegressor(**options, device=device).fit(visits[:80])
            return model.predict(visits[80:])

        compare(f"One EviDep of {title}, 200 updates", fit, warms_up=not options)


def severity(scratch):
    studies = {device: invented_study(scratch / device) for device in ("cpu", "cuda")}
    for device, study in studies.items():
        change(study, {"runtime.device": device})
        evimood.load(study, "clinic")

    def stage(device):
        run_stage(study := Study.open(studies[device]), "severity")
        predictions = pd.read_parquet(study.severity_models / "clinic/predictions.parquet")
        return predictions.estimate[predictions.method == "evimood"].to_numpy()

    compare("The severity stage, with every core", stage, warms_up=False)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (resnet, mbert, speech, evidep, severity)}
    print(torch.cuda.get_device_name())
    for name in sys.argv[1:] or cases:
        with TemporaryDirectory() as folder:
            cases[name](Path(folder))
