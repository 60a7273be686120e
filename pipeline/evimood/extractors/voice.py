"""eGeMAPS low-level descriptors and MFCCs of the participant's speech, at 100 Hz."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from queue import SimpleQueue

import librosa
import numpy as np
import pyarrow as pa
from filelock import FileLock
from platformdirs import user_cache_path
from threadpoolctl import ThreadpoolController

from evimood.extractors.egemaps import Egemaps
from evimood.extractors.entries import remembering_damage, timed_schema, writing
from evimood.extractors.requests import Request
from evimood.extractors.speech_spans import HOP, find_speech, gain_for, open_input
from evimood.media.audio import RATE, Sound
from evimood.runtime.digests import digest
from evimood.runtime.worker import Context

_MFCC_OPTIONS = {"n_mfcc": 13, "n_fft": 400, "hop_length": HOP, "n_mels": 40, "center": False}
_CEPSTRAL_COLUMNS = [f"{name}_{order}" for name in ("mfcc", "mfcc_delta") for order in range(13)]
_LONGEST_STRETCH_SECONDS = 120
_thread_pools = cache(ThreadpoolController)  # finding them takes longer than a short clip
_LARGEST_SAMPLE = 32767 / 32768
# How the descriptors that measure level grow with the amplitude.
_LEVEL_EXPONENTS = {"Loudness_sma3": 0.66, "spectralFlux_sma3": 1.0}


def extract(context: Context, request: Request) -> None:
    _compile_librosa()
    columns = [*_egemaps(0).names, *_CEPSTRAL_COLUMNS]
    schema = timed_schema(**dict.fromkeys(columns, pa.float32()))
    wanted = request.input
    with (
        remembering_damage(request),
        open_input(wanted) as sound,
        writing(request, schema) as writer,
    ):
        if sound is None:
            writer.finish("no sound track")
            return
        gain, speech = gain_for(sound), request.recipe["speech"]
        stretches = find_speech(sound, gain, wanted.spans, speech, _LONGEST_STRETCH_SECONDS)
        for stretch, described in _describe_all(sound, stretches, gain, context.threads):
            frames = stretch.start // HOP + np.arange(len(described[columns[0]]))
            writer.add({"time": frames * HOP / RATE, **described})
            context.report(stretch.stop / sound.size)
        writer.finish(
            None if writer.rows else "no speech found",
            seconds=sound.seconds,
            seconds_kept=writer.rows * HOP / RATE,
        )


def _describe_all(
    sound: Sound, stretches: list[slice], gain: float, threads: int
) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
    """In order. With few recordings a worker has several cores, and the stretches share them."""
    idle, ahead = SimpleQueue[Egemaps](), 16 * threads
    for number in range(threads):
        idle.put(_egemaps(number))

    def describe(samples: np.ndarray) -> dict[str, np.ndarray]:
        egemaps = idle.get()
        try:
            return _columns(samples, gain, egemaps)
        finally:
            idle.put(egemaps)

    with _thread_pools().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(stretches), ahead):
            own = stretches[start : start + ahead]
            yield from zip(own, pool.map(describe, [sound[part] for part in own]), strict=True)


def _columns(samples: np.ndarray, gain: float, egemaps: Egemaps) -> dict[str, np.ndarray]:
    """For one stretch of speech. Row i starts at sample i * HOP."""
    descriptors = _descriptors(samples, gain, egemaps)
    mfcc = librosa.feature.mfcc(y=samples, sr=RATE, **_MFCC_OPTIONS)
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


@cache
def _compile_librosa() -> None:
    """It compiles code on first use, and two workers doing so at once can corrupt its cache."""
    folder = user_cache_path("evimood", ensure_exists=True)
    installation = digest([librosa.__file__, Path(librosa.__file__).stat().st_ctime_ns])
    done = folder / f"librosa-{installation[:12]}.compiled"
    if not done.exists():
        with FileLock(folder / "librosa.lock"):
            librosa.feature.mfcc(y=np.ones(RATE, np.float32), sr=RATE, **_MFCC_OPTIONS)
        done.touch()
