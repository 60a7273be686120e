"""Running Whisper. Import this in workers only: it loads torch and transformers."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import transformers

from evimood.extractors.base import Audio, Stretch
from evimood.extractors.entries import timed_schema
from evimood.extractors.requests import Request
from evimood.extractors.speech_spans import is_level_affected, open_speech
from evimood.extractors.tokens import load_tokenizer
from evimood.extractors.transcriber import WINDOW_SECONDS
from evimood.media.audio import RATE
from evimood.media.corrections import ends_in_loop

SCHEMA = timed_schema(text=pa.string())
_PAUSE = np.zeros(RATE // 5, np.float32)
# Past this pace, the text is either a loop or in a script that takes several tokens a letter.
_USUAL_TOKENS_PER_SECOND = 12
_MOST_TOKENS = 420  # Whisper's 448, less its prompt
_SHORTEST_SPLIT_SECONDS = 4
# Unprompted, Whisper writes Mandarin in either script, and often without punctuation.
_PROMPTS = {"zh": "以下是普通话的句子。"}


def transcribe(
    audio: Audio, folder: Path, device: torch.device, language: str | None
) -> dict[str, list[float] | list[str]]:
    """A row for each of Whisper's windows."""
    whisper = _load(folder, device)
    times, texts, loops = [], [], 0
    for window in _windows(audio):
        parts = _decode(whisper, np.clip(_joined(window) * audio.gain, -1, 1), language)
        loops += any(map(ends_in_loop, parts))
        times.append(window[0].start)
        texts.append(" ".join(parts))
    if loops:
        audio.warn(f"Whisper repeats itself in {loops} of {len(texts)} passages. Check them")
    return {"time": times, "text": texts}


def is_affected(request: Request, folder: Path) -> bool:
    """Revision 0 cut the text off at the usual pace, and did not report loops."""
    if is_level_affected(request.input):
        return True
    tokenizer, texts = load_tokenizer(folder), pq.read_table(request.entry)["text"].to_pylist()
    with open_speech(request, lambda share_done: None) as speech:
        for window, text in zip(_windows(speech.audio if speech else ()), texts, strict=False):
            # Text does not always encode to the tokens that it was decoded from.
            most_tokens = 0.9 * _usual_tokens(len(_joined(window)))
            if ends_in_loop(text) or len(tokenizer.encode(text).ids) > most_tokens:
                return True
    return False


def _windows(stretches: Iterable[Stretch]) -> Iterator[list[Stretch]]:
    """Whisper costs the same for any length up to its window, so each is filled."""
    window: list[Stretch] = []
    samples = 0
    for stretch in stretches:
        length = len(stretch.samples) + len(_PAUSE)
        if window and samples + length > WINDOW_SECONDS * RATE:
            yield window
            window, samples = [], 0
        window.append(stretch)
        samples += length
    if window:
        yield window


def _joined(window: list[Stretch]) -> np.ndarray:
    return np.concatenate([part for stretch in window for part in (stretch.samples, _PAUSE)])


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
