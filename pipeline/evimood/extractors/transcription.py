"""Running Whisper. Import this in workers only: it loads torch and transformers."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import transformers
from tokenizers import Tokenizer

from evimood.extractors.base import Audio
from evimood.extractors.entries import timed_schema
from evimood.extractors.requests import Request
from evimood.extractors.speech_spans import is_level_affected, open_speech
from evimood.extractors.whisper_windows import PAUSE, joined, windows_of
from evimood.extractors.word_alignment import attention, divide, recording_outputs
from evimood.media.audio import RATE
from evimood.media.corrections import ends_in_loop

SCHEMA = timed_schema(text=pa.string())
# Past this pace, the text is either a loop or in a script that takes several tokens a letter.
_USUAL_TOKENS_PER_SECOND = 12
_MOST_TOKENS = 420  # Whisper's 448, less its prompt
_SHORTEST_SPLIT_SECONDS = 4
# Unprompted, Whisper writes Mandarin in either script, and often without punctuation.
_PROMPTS = {"zh": "以下是普通话的句子。"}


def transcribe(
    audio: Audio, folder: Path, device: torch.device, language: str | None
) -> dict[str, list[float] | list[str]]:
    """A row for each answer, or for each of Whisper's windows if the answers are not known."""
    whisper = _load(folder, device)
    times: dict[int, float] = {}
    texts, loops, windows = defaultdict(list), 0, 0
    for windows, window in enumerate(windows_of(audio), 1):
        rows = [windows if stretch.answer is None else stretch.answer for stretch in window]
        for row, stretch in zip(rows, window, strict=True):
            times.setdefault(row, stretch.start)
        answers = np.repeat(rows, [len(stretch.samples) + len(PAUSE) for stretch in window])
        parts = _decode(whisper, np.clip(joined(window) * audio.gain, -1, 1), answers, language)
        loops += any(ends_in_loop(" ".join(part.values())) for part in parts)
        for row, text in (pair for part in parts for pair in part.items()):
            texts[row].append(text)
    if loops:
        audio.warn(f"Whisper repeats itself in {loops} of {windows} passages. Check them")
    return {"time": [times[row] for row in texts], "text": list(map(" ".join, texts.values()))}


def is_affected(request: Request, folder: Path) -> bool:
    """Revision 0 cut the text off at the usual pace, and did not report loops."""
    if is_level_affected(request.input):
        return True
    tokenizer, texts = _tokenizer(folder), pq.read_table(request.entry)["text"].to_pylist()
    with open_speech(request, lambda share_done: None) as speech:
        for window, text in zip(windows_of(speech.audio if speech else ()), texts, strict=False):
            # Text does not always encode to the tokens that it was decoded from.
            most_tokens = 0.9 * _usual_tokens(len(joined(window)))
            if ends_in_loop(text) or len(tokenizer.encode(text).ids) > most_tokens:
                return True
    return False


def _decode(
    whisper: tuple[Any, Any], samples: np.ndarray, answers: np.ndarray, language: str | None
) -> list[dict[int, str]]:
    """The text of each answer. In several parts if it is longer than Whisper can write at once."""
    texts, is_full = _generate(whisper, samples, answers, language)
    is_short = len(samples) < _SHORTEST_SPLIT_SECONDS * RATE
    if not is_full or is_short or ends_in_loop(" ".join(texts.values())):
        return [texts]
    middle = _quietest_near_middle(samples)
    halves = slice(middle), slice(middle, None)
    return [part for h in halves for part in _decode(whisper, samples[h], answers[h], language)]


def _quietest_near_middle(samples: np.ndarray) -> int:
    tenth, third = RATE // 10, len(samples) // 3
    levels = np.abs(samples[third : third + third // tenth * tenth]).reshape(-1, tenth).sum(axis=1)
    return third + int(levels.argmin()) * tenth + tenth // 2


@torch.inference_mode()
def _generate(
    whisper: tuple[Any, Any], samples: np.ndarray, answers: np.ndarray, language: str | None
) -> tuple[dict[int, str], bool]:
    """The text of each answer, and whether they filled all the room that Whisper has."""
    processor, model = whisper
    features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    prompt, usual, written = _PROMPTS.get(language or ""), _usual_tokens(len(samples)), 0
    opening: list[int] = []

    def is_looping(tokens: torch.Tensor, scores: object) -> torch.Tensor:
        nonlocal written, opening
        written += 1
        opening = opening or tokens[0, :-1].tolist()
        text = processor.decode(tokens[0], skip_special_tokens=True) if written >= usual else ""
        return torch.tensor([ends_in_loop(text)], device=tokens.device)

    is_multilingual = getattr(model.generation_config, "is_multilingual", True)
    with recording_outputs(encoder := model.get_encoder()) as outputs:
        tokens = model.generate(
            features.to(model.device),
            **({"language": language, "task": "transcribe"} if is_multilingual else {}),
            prompt_ids=prompt
            and processor.get_prompt_ids(prompt, return_tensors="pt").to(model.device),
            max_new_tokens=_MOST_TOKENS,
            stopping_criteria=transformers.StoppingCriteriaList([is_looping]),
        )
    tokenizer, is_full = processor.tokenizer, written >= _MOST_TOKENS
    text = [token for token in tokens[0].tolist() if token < tokenizer.eos_token_id]
    if not text or answers[0] == answers[-1]:
        return {int(answers[0]): tokenizer.decode(text).strip()}, is_full
    text = text[: model.config.max_target_positions - len(opening)]
    heard = attention(model, outputs[encoder][0], opening, text)
    return divide(tokenizer, text, heard, answers), is_full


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


@cache
def _tokenizer(folder: Path) -> Tokenizer:
    return Tokenizer.from_file(str(folder / "tokenizer.json"))
