"""The rows of `speech`. Import this in workers only: it loads torch."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
import transformers

from evimood.extractors.base import Audio, Stretch
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.encoders.loading import AS_DATA, layers_of, load_network, opening
from evimood.extractors.speech.extractor import ROWS_PER_SECOND
from evimood.extractors.whisper_windows import PAUSE, joined, windows_of
from evimood.media.audio import RATE

_WHISPER_HOP = RATE // 50


def embed_speech(
    audio: Audio, folder: EncoderFolder, layer: int, device: torch.device
) -> Iterator[dict[str, np.ndarray]]:
    for stretch, frames in _load(folder, layer, device).frames(audio):
        seconds = stretch.end - stretch.start
        offsets = np.arange(len(frames)) * seconds / len(frames)
        # Parts of equal length, so that a scrap at the end does not count as much as the rest.
        rows = max(1, min(len(frames), round(seconds * ROWS_PER_SECOND)))
        parts = np.array_split(np.arange(len(frames)), rows)
        yield {
            "time": stretch.start + offsets[[part[0] for part in parts]],
            "embedding": np.stack([frames[part].mean(axis=0) for part in parts]),
        }


class _Encoder:
    """Only the layers up to the chosen one are run."""

    def __init__(self, folder: EncoderFolder, layer: int, device: torch.device) -> None:
        self._network, self._device = load_network(folder), device
        self._is_whisper = self._network.config.model_type == "whisper"
        with opening(folder):
            self._features = transformers.AutoFeatureExtractor.from_pretrained(
                folder.path, **AS_DATA
            )
        if self._features.sampling_rate != RATE:
            raise folder.unusable(f"it does not take sound at {RATE} Hz. Choose another model")
        layers = layers_of(self._network)
        assert layers is not None
        self._inner_states: list[torch.Tensor] = []
        if layer < len(layers):  # the last may be followed by a normalisation, which belongs to it
            del layers[layer:]
            layers[-1].register_forward_hook(self._keep)
        self._network.to(device)

    def frames(self, audio: Audio) -> Iterator[tuple[Stretch, np.ndarray]]:
        """Each stretch, with its states: (frames, width)."""
        if not self._is_whisper:
            yield from ((part, self._states(part.samples * audio.gain)) for part in audio)
            return
        for window in windows_of(audio):
            states, start = self._states(np.clip(joined(window) * audio.gain, -1, 1)), 0
            for stretch in window:
                end = start + len(stretch.samples)
                yield stretch, states[start // _WHISPER_HOP : -(-end // _WHISPER_HOP)]
                start = end + len(PAUSE)

    @torch.inference_mode()
    def _states(self, samples: np.ndarray) -> np.ndarray:
        inputs = self._features(samples, sampling_rate=RATE, return_tensors="pt")
        given = inputs[self._features.model_input_names[0]].to(self._device)
        last = self._network(given).last_hidden_state
        return (self._inner_states.pop() if self._inner_states else last)[0].cpu().numpy()

    def _keep(self, layer: object, inputs: object, output: torch.Tensor | tuple) -> None:
        self._inner_states.append(output[0] if isinstance(output, tuple) else output)


_load = cache(_Encoder)
