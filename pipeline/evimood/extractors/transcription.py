"""Whisper transcripts of the participant's speech, for recordings that have none."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import transformers

from evimood.extractors.entries import remembering_damage, timed_schema, writing
from evimood.extractors.requests import Request
from evimood.extractors.speech_spans import find_speech, gain_for, is_level_affected, open_input
from evimood.extractors.tokens import load_tokenizer
from evimood.media.audio import RATE, Sound
from evimood.media.corrections import ends_in_loop
from evimood.runtime.devices import torch_device
from evimood.runtime.worker import Context

_SCHEMA = timed_schema(text=pa.string())
_WINDOW_SECONDS = 30
_PAUSE = np.zeros(RATE // 5, np.float32)
# Past this pace, the text is either a loop or in a script that takes several tokens a letter.
_USUAL_TOKENS_PER_SECOND = 12
_MOST_TOKENS = 420  # Whisper's 448, less its prompt
_SHORTEST_SPLIT_SECONDS = 4
# Unprompted, Whisper writes Mandarin in either script, and often without punctuation.
_PROMPTS = {"zh": "以下是普通话的句子。"}


def transcribe(context: Context, request: Request) -> None:
    whisper = _load(request.model, torch_device(context.device, context.threads))
    with (
        remembering_damage(request),
        open_input(request.input) as sound,
        writing(request, _SCHEMA) as writer,
    ):
        if sound is None:
            writer.finish("no sound track")
            return
        gain, loops = gain_for(sound), 0
        for window in _speech_windows(sound, gain, request):
            joined = np.concatenate([part for own in window for part in (sound[own], _PAUSE)])
            parts = _decode(whisper, np.clip(joined * gain, -1, 1), request.recipe["language"])
            loops += any(map(ends_in_loop, parts))
            writer.add({"time": [window[0].start / RATE], "text": [" ".join(parts)]})
            context.report(window[-1].stop / sound.size)
        warning = f"Whisper repeats itself in {loops} of {writer.rows} passages. Check them"
        reason = None if writer.rows else "no speech found"
        writer.finish(reason, warning if loops else None, seconds=sound.seconds)


def is_affected(context: Context, requests: list[Request]) -> bool:
    """Revision 0 cut the text off at the usual pace, and did not report loops."""
    if is_level_affected(context, requests):
        return True
    with open_input(requests[0].input) as sound:
        return sound is not None and any(_was_cut_off(sound, request) for request in requests)


def _was_cut_off(sound: Sound, request: Request) -> bool:
    assert request.model is not None
    tokenizer, texts = load_tokenizer(request.model), pq.read_table(request.entry)["text"]
    windows = _speech_windows(sound, gain_for(sound), request)
    for window, text in zip(windows, texts.to_pylist(), strict=False):
        samples = sum(part.stop - part.start + len(_PAUSE) for part in window)
        # Text does not always encode to the tokens that it was decoded from.
        if ends_in_loop(text) or len(tokenizer.encode(text).ids) > 0.9 * _usual_tokens(samples):
            return True
    return False


def _speech_windows(sound: Sound, gain: float, request: Request) -> Iterator[list[slice]]:
    spans, speech = request.input.spans, request.recipe["speech"]
    return _windows(find_speech(sound, gain, spans, speech, _WINDOW_SECONDS - 1))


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


def _decode(whisper: tuple[Any, Any], samples: np.ndarray, language: str | None) -> list[str]:
    """In several parts if the text is longer than Whisper can write at once."""
    text, is_full = _generate(whisper, samples, language)
    if not is_full or ends_in_loop(text) or len(samples) < _SHORTEST_SPLIT_SECONDS * RATE:
        return [text]
    halves = np.split(samples, [_quietest_near_middle(samples)])
    return [part for half in halves for part in _decode(whisper, half, language)]


def _quietest_near_middle(samples: np.ndarray) -> int:
    tenth, third = RATE // 10, len(samples) // 3
    levels = np.abs(samples[third : third + third // tenth * tenth]).reshape(-1, tenth).sum(axis=1)
    return third + int(levels.argmin()) * tenth + tenth // 2


@torch.inference_mode()
def _generate(
    whisper: tuple[Any, Any], samples: np.ndarray, language: str | None
) -> tuple[str, bool]:
    """The text, and whether it filled all the room that Whisper has."""
    processor, model = whisper
    features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    prompt, usual, written = _PROMPTS.get(language or ""), _usual_tokens(len(samples)), 0

    def is_looping(tokens: torch.Tensor, scores: object) -> torch.Tensor:
        nonlocal written
        written += 1
        text = processor.decode(tokens[0], skip_special_tokens=True) if written >= usual else ""
        return torch.tensor([ends_in_loop(text)], device=tokens.device)

    is_multilingual = getattr(model.generation_config, "is_multilingual", True)
    tokens = model.generate(
        features.to(model.device),
        **({"language": language, "task": "transcribe"} if is_multilingual else {}),
        prompt_ids=prompt
        and processor.get_prompt_ids(prompt, return_tensors="pt").to(model.device),
        max_new_tokens=_MOST_TOKENS,
        stopping_criteria=transformers.StoppingCriteriaList([is_looping]),
    )
    return processor.decode(tokens[0], skip_special_tokens=True).strip(), written >= _MOST_TOKENS


def _usual_tokens(samples: int) -> int:
    return 8 + round(samples / RATE * _USUAL_TOKENS_PER_SECOND)


@cache
def _load(folder: Path, device: torch.device) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, local_files_only=True
    )
    processor = transformers.WhisperProcessor.from_pretrained(folder, local_files_only=True)
    return processor, model.to(device).eval()
