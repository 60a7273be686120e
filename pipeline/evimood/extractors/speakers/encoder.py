"""Describing each segment's voice, with Resemblyzer's speaker encoder and the mean spectrum."""

import hashlib
import io
from functools import cache
from itertools import batched
from pathlib import Path

import librosa
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, rfft
from scipy.signal.windows import hann
from torch import nn

from evimood.errors import EvimoodError
from evimood.extractors.speakers.voices import WIDTH
from evimood.media.audio import RATE, Sound
from evimood.media.spans import Span
from evimood.runtime.weights import SPEAKER_ENCODER
from evimood.runtime.worker import Context

_BANDS, _FRAMES = 40, 160  # as it was trained
_LEVEL = 10 ** (-26 / 20)  # it reads plain power, so loudness would pass for a trait of the voice
_BATCH = 32


class _Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(_BANDS, WIDTH, num_layers=3, batch_first=True)
        self.linear = nn.Linear(WIDTH, WIDTH)

    def forward(self, mels: torch.Tensor) -> torch.Tensor:
        return nn.functional.normalize(self.linear(self.lstm(mels)[0][:, -1]).relu())


@torch.inference_mode()
def describe(sound: Sound | np.ndarray, spans: list[Span], context: Context) -> list[np.ndarray]:
    """The embedding, cepstrum and fine cepstrum of each span. There must be at least one."""
    encoder = _load(context.weights / SPEAKER_ENCODER.folder / "pretrained.pt")
    embeddings, cepstra, fine_cepstra = [], list[np.ndarray](), []
    for batch in batched(spans, _BATCH, strict=False):
        context.report(0.7 + 0.25 * len(cepstra) / len(spans))
        mels = []
        for start, end in batch:
            samples = sound[round(start * RATE) : round(end * RATE)]
            samples = samples * np.float32(_LEVEL / max(samples.std(), 1e-9))
            mel = mel_spectrogram(samples)
            # A short segment is repeated, since the encoder would take padding for a pause.
            mels.append(mel[np.arange(-_FRAMES, 0) % len(mel)])
            loud = mel[mel.sum(axis=1) >= np.percentile(mel.sum(axis=1), 30)]
            cepstra.append(_cepstrum(loud, _BANDS))
            fine_cepstra.append(_cepstrum(_power_spectrogram(samples, 1024, 256), 200))
        embeddings.append(encoder(torch.from_numpy(np.array(mels))).numpy())
    return [np.vstack(part) for part in (embeddings, cepstra, fine_cepstra)]


def mel_spectrogram(samples: np.ndarray) -> np.ndarray:
    """As librosa's, which is slow to import and compiles code on first use."""
    return _power_spectrogram(samples, 400, 160) @ _mel_filters().T


def _power_spectrogram(samples: np.ndarray, length: int, hop: int) -> np.ndarray:
    frames = sliding_window_view(np.pad(samples, length // 2), length)[::hop]
    return np.square(np.abs(rfft(frames * _window(length))))


def _cepstrum(powers: np.ndarray, count: int) -> np.ndarray:
    return dct(np.log(powers + 1e-8).mean(axis=0), norm="ortho")[1:count]


@cache
def _window(length: int) -> np.ndarray:
    return hann(length, sym=False).astype(np.float32)


@cache
def _mel_filters() -> np.ndarray:
    return librosa.filters.mel(sr=RATE, n_fft=400, n_mels=_BANDS)


@cache
def _load(path: Path) -> _Encoder:
    """torch opens this old format only by unpickling it, so only the pinned bytes may get there."""
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != SPEAKER_ENCODER.files[path.name]:
        raise EvimoodError(f"{path} is not the pinned file. Delete it, and run the command again.")
    state = torch.load(io.BytesIO(content), "cpu", weights_only=False)["model_state"]
    encoder = _Encoder()
    encoder.load_state_dict({name: state[name] for name in encoder.state_dict()})
    return encoder.eval()
