"""Whisper transcripts of the participant's speech, for recordings that have none."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
import transformers
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from evimood.errors import EvimoodError, suggest
from evimood.extractors.entries import remembering_damage, timed_schema, writing
from evimood.extractors.requests import Request
from evimood.extractors.speech_spans import find_speech, gain_for
from evimood.media.audio import RATE, open_sound
from evimood.runtime.devices import torch_device
from evimood.runtime.worker import Context

_SCHEMA = timed_schema(text=pa.string())
_WINDOW_SECONDS = 30
_PAUSE = np.zeros(RATE // 5, np.float32)
_MOST_TOKENS_PER_SECOND = 12  # more than anyone says: it stops a model that repeats itself
# Unprompted, Whisper writes Mandarin in either script, and often without punctuation.
_PROMPTS = {"zh": "以下是普通话的句子。"}


def transcribe(context: Context, request: Request) -> None:
    wanted, language = request.input, request.recipe["language"]
    if language and language not in LANGUAGES:
        raise EvimoodError(
            f"language: Whisper has no code '{language}'. {suggest(language, LANGUAGES)}"
        )
    whisper = _load(request.model, torch_device(context.device, context.threads))
    with (
        remembering_damage(request),
        open_sound(wanted.sources[0], wanted.channel) as sound,
        writing(request, _SCHEMA) as writer,
    ):
        if sound is None:
            writer.finish("no sound track")
            return
        gain, speech = gain_for(sound), request.recipe["speech"]
        for window in _windows(find_speech(sound, gain, wanted.spans, speech, _WINDOW_SECONDS - 1)):
            joined = np.concatenate([part for own in window for part in (sound[own], _PAUSE)])
            text = _decode(whisper, np.clip(joined * gain, -1, 1), language)
            writer.add({"time": [window[0].start / RATE], "text": [text]})
            context.report(window[-1].stop / sound.size)
        writer.finish(None if writer.rows else "no speech found", seconds=sound.seconds)


def _windows(stretches: list[slice]) -> Iterator[list[slice]]:
    """Whisper costs the same for any length up to its window, so each is filled."""
    window: list[slice] = []
    samples = 0
    for stretch in stretches:
        length = stretch.stop - stretch.start + len(_PAUSE)
        if window and samples + length > _WINDOW_SECONDS * RATE:
            yield window
            window, samples = [], 0
        window.append(stretch)
        samples += length
    if window:
        yield window


@torch.inference_mode()
def _decode(whisper: tuple[Any, Any], samples: np.ndarray, language: str | None) -> str:
    processor, model = whisper
    features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    prompt = _PROMPTS.get(language or "")
    tokens = model.generate(
        features.to(model.device),
        language=language,
        task="transcribe",
        prompt_ids=prompt
        and processor.get_prompt_ids(prompt, return_tensors="pt").to(model.device),
        max_new_tokens=8 + round(len(samples) / RATE * _MOST_TOKENS_PER_SECOND),
    )
    return processor.decode(tokens[0], skip_special_tokens=True).strip()


@cache
def _load(folder: Path, device: torch.device) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, local_files_only=True
    )
    processor = transformers.WhisperProcessor.from_pretrained(folder, local_files_only=True)
    return processor, model.to(device).eval()
