"""What a competent user would write without Evimood. `speed.py` runs each in its own process.

python benchmarks/baselines.py NAME OUT FILE...
"""

import sys
import time
from pathlib import Path

import numpy as np


def voice(out, files):
    """Silero's default loop, then openSMILE and librosa on the speech, file by file."""
    import librosa
    import opensmile
    import pandas as pd
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    detector, in_opensmile = load_silero_vad(), 0
    smile = opensmile.Smile(
        opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.LowLevelDescriptors
    )
    for number, file in enumerate(files):
        samples, rate = librosa.load(file, sr=16_000)
        spans = get_speech_timestamps(torch.from_numpy(samples), detector) if len(samples) else []
        if spans:
            speech = np.concatenate([samples[span["start"] : span["end"]] for span in spans])
            started = time.thread_time()  # librosa's idle BLAS threads spin meanwhile
            table = smile.process_signal(speech, rate).reset_index(drop=True)
            in_opensmile += time.thread_time() - started
            mfcc = librosa.feature.mfcc(
                y=speech, sr=rate, n_mfcc=13, n_fft=400, hop_length=160, n_mels=40
            )
            cepstral = pd.DataFrame(np.vstack([mfcc, librosa.feature.delta(mfcc)]).T).add_prefix(
                "mfcc"
            )
            table.join(cepstral).to_parquet(out / f"{number}.parquet")
    print(in_opensmile)


def _resnet():
    import torch
    from torchvision.models import resnet50

    network = resnet50().eval()  # its weights' values do not change its speed
    network.fc = torch.nn.Identity()
    return torch.inference_mode()(network)


def resnet(out, files):
    """Prints the CPU seconds of one 112 px frame on one thread."""
    import torch

    torch.set_num_threads(1)
    network, crop = _resnet(), torch.rand(1, 3, 112, 112)
    network(crop)
    started = time.process_time()
    for _ in range(100):
        network(crop)
    print((time.process_time() - started) / 100)


def video(out, files):
    """OpenCV and MTCNN at 15 frames a second, and ResNet-50 at 5, frame by frame."""
    import cv2
    from facenet_pytorch import MTCNN

    detector, network = MTCNN(image_size=112), _resnet()
    for file in files:
        capture, landmarks, embeddings = cv2.VideoCapture(str(file)), [], []
        while capture.grab():
            if capture.get(cv2.CAP_PROP_POS_MSEC) + 2 < len(landmarks) * 1000 / 15:
                continue
            picture = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
            boxes, _, points = detector.detect(picture, landmarks=True)
            if boxes is not None and len(landmarks) % 3 == 0:
                embeddings.append(network(detector.extract(picture, boxes, None)[None]).numpy())
            landmarks.append(np.full((5, 2), np.nan) if boxes is None else points[0].astype(float))
        np.savez(out / file.stem, landmarks=landmarks, embeddings=embeddings)


def text(out, files):
    from sentence_transformers import SentenceTransformer

    from evimood.extractors.sentences import split_sentences
    from evimood.runtime.weights import MBERT, weights_folder

    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    model = SentenceTransformer(str(weights_folder() / MBERT.folder), device="cpu")
    np.save(
        out / "text.npy",
        model.encode([sentence for line in lines for sentence in split_sentences(line)]),
    )


def training_step(out, arguments):
    """Prints the seconds of a step of EviDep on 4 x 1000 frames. The argument names the layers."""
    import torch

    from evimood.networks import encoder, wavelets
    from evimood.networks.evidep import EviDep
    from evimood.networks.evidep_loss import total_loss
    from evimood.settings.severity import LossSettings, NetworkSettings

    layers = str(arguments[0])

    class Stock(torch.nn.Module):
        def __init__(self, width, heads, dropout):
            super().__init__()
            layer = torch.nn.TransformerEncoderLayer(
                width, heads, 2 * width, dropout, "gelu", batch_first=True, norm_first=True
            )
            if layers == "equal-dropout":
                layer.self_attn.dropout = layer.dropout.p = 0.0
            self.encoder = torch.nn.TransformerEncoder(layer, 1, enable_nested_tensor=False)

        def forward(self, steps, mask):
            return self.encoder(steps, src_key_padding_mask=~mask)

    if layers != "evimood":
        encoder.TransformerLayer = wavelets.TransformerLayer = Stock
    widths = {"appearance": 128, "voice": 50}
    model = EviDep(widths, NetworkSettings(width=128))
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    batch = {
        name: (torch.randn(4, 1000, n), torch.ones(4, 1000).bool()) for name, n in widths.items()
    }
    seconds = []
    for _ in range(9):
        started = time.perf_counter()
        optimiser.zero_grad()
        total_loss(model(batch), torch.randn(4), 0.5, LossSettings()).backward()
        optimiser.step()
        seconds.append(time.perf_counter() - started)
    print(np.median(seconds))


if __name__ == "__main__":
    name, out, *files = sys.argv[1:]
    globals()[name](Path(out), list(map(Path, files)))
