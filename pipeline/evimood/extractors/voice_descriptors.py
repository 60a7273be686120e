"""The rows of `voice`. Import this in workers only: it loads openSMILE and librosa."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import batched
from pathlib import Path
from queue import SimpleQueue

import librosa
import numpy as np
import pyarrow as pa
from filelock import FileLock
from platformdirs import user_cache_path
from threadpoolctl import ThreadpoolController

from evimood.extractors.base import Audio, Stretch
from evimood.extractors.egemaps import Egemaps
from evimood.extractors.entries import timed_schema
from evimood.extractors.speech_spans import HOP
from evimood.media.audio import RATE
from evimood.runtime.digests import digest

_CEPSTRAL_COLUMNS = [f"{name}_{order}" for name in ("mfcc", "mfcc_delta") for order in range(13)]
_thread_pools = cache(ThreadpoolController)  # finding them takes longer than a short clip
_LARGEST_SAMPLE = 32767 / 32768
# How the descriptors that measure level grow with the amplitude.
_LEVEL_EXPONENTS = {"Loudness_sma3": 0.66, "spectralFlux_sma3": 1.0}


@cache
def schema() -> pa.Schema:
    return timed_schema(**dict.fromkeys([*_egemaps(0).names, *_CEPSTRAL_COLUMNS], pa.float32()))


def describe(audio: Audio, threads: int) -> Iterator[dict[str, np.ndarray]]:
    """Each stretch's rows. With few recordings a worker has several cores, which they share."""
    _compile_librosa()
    idle, stretches = SimpleQueue[Egemaps](), iter(audio)
    for number in range(threads):
        idle.put(_egemaps(number))

    def rows(stretch: Stretch) -> dict[str, np.ndarray]:
        egemaps = idle.get()
        try:
            columns = _columns(stretch.samples, audio.gain, egemaps)
        finally:
            idle.put(egemaps)
        frames = round(stretch.start * RATE) // HOP + np.arange(len(columns["mfcc_0"]))
        return {"time": frames * HOP / RATE, **columns}

    with _thread_pools().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        for batch in batched(stretches, 16 * threads, strict=False):
            yield from pool.map(rows, batch)


def _columns(samples: np.ndarray, gain: float, egemaps: Egemaps) -> dict[str, np.ndarray]:
    """For one stretch of speech. Row i starts at sample i * HOP."""
    descriptors = _descriptors(samples, gain, egemaps)
    mfcc = _mfcc(samples)
    cepstral = dict(zip(_CEPSTRAL_COLUMNS, [*mfcc, *librosa.feature.delta(mfcc)], strict=True))
    rows = len(descriptors["Loudness_sma3"])  # openSMILE's 60 ms pitch window ends it first
    return descriptors | {name: values[:rows] for name, values in cepstral.items()}


def _descriptors(samples: np.ndarray, gain: float, egemaps: Egemaps) -> dict[str, np.ndarray]:
    # openSMILE takes 16-bit samples, in which 1.0 would wrap round.
    peak = max(float(samples.max()) / _LARGEST_SAMPLE, -float(samples.min()), 1e-9)
    gain = min(gain, 1 / peak)
    scaled = np.clip(samples * np.float32(gain), -1, _LARGEST_SAMPLE)
    values = dict(zip(egemaps.names, egemaps((scaled * 32768).astype(np.int16)), strict=True))
    return values | {name: values[name] / gain**power for name, power in _LEVEL_EXPONENTS.items()}


@cache
def _egemaps(number: int) -> Egemaps:
    return Egemaps()


def _mfcc(samples: np.ndarray) -> np.ndarray:
    return librosa.feature.mfcc(
        y=samples, sr=RATE, n_mfcc=13, n_fft=400, hop_length=HOP, n_mels=40, center=False
    )


@cache
def _compile_librosa() -> None:
    """It compiles code on first use, and two workers doing so at once can corrupt its cache."""
    folder = user_cache_path("evimood", ensure_exists=True)
    installation = digest([librosa.__file__, Path(librosa.__file__).stat().st_ctime_ns])
    done = folder / f"librosa-{installation[:12]}.compiled"
    if not done.exists():
        with FileLock(folder / "librosa.lock"):
            _mfcc(np.ones(RATE, np.float32))
        done.touch()
