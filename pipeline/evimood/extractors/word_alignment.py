"""Sharing out what Whisper wrote among the answers that it heard together, by its attention."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from typing import Any

import numpy as np
import torch

from evimood.media.audio import RATE
from evimood.media.turns import UNSPACED

_FRAME = RATE // 50  # samples in one of the encoder's outputs
_WORD_START = re.compile(rf"\s|[{UNSPACED}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
_PUNCTUATION = re.compile(r"[、。，！？・]")


@contextmanager
def recording_outputs(*modules: torch.nn.Module) -> Iterator[dict[torch.nn.Module, Any]]:
    """The first output of each module within the block."""
    outputs: dict[torch.nn.Module, Any] = {}

    def keep(module: torch.nn.Module, inputs: object, output: object) -> None:
        outputs.setdefault(module, output)

    with ExitStack() as hooks:
        for module in modules:
            hooks.enter_context(module.register_forward_hook(keep))
        yield outputs


def attention(model: Any, encoded: torch.Tensor, prompt: list[int], text: list[int]) -> np.ndarray:
    """(tokens of `text`, frames): where Whisper listened as it wrote each token."""
    config, decoder = model.config, model.get_decoder()
    upper_layers = range(config.decoder_layers // 2, config.decoder_layers)
    heads = getattr(model.generation_config, "alignment_heads", None) or list(
        product(upper_layers, range(config.decoder_attention_heads))
    )
    blocks = [decoder.layers[layer].encoder_attn for layer, _ in heads]
    # Asking transformers for its attention would keep the encoder's too, which takes gigabytes.
    with recording_outputs(*(part for b in blocks for part in (b.q_proj, b.k_proj))) as outputs:
        tokens = torch.tensor([[*prompt, *text[:-1]]], device=model.device)
        decoder(input_ids=tokens, encoder_hidden_states=encoded, use_cache=False)
    total = torch.zeros(len(text), encoded.shape[1], device=model.device)
    for block, (_, head) in zip(blocks, heads, strict=True):
        columns = slice(head * block.head_dim, (head + 1) * block.head_dim)
        queries = outputs[block.q_proj][0, -len(text) :, columns] / block.head_dim**0.5
        total += (queries @ outputs[block.k_proj][0, :, columns].T).softmax(dim=1)
    return (total / len(heads)).cpu().numpy()


def divide(
    tokenizer: Any, text: list[int], heard: np.ndarray, answers: np.ndarray
) -> dict[int, str]:
    """The text of each answer. `heard` is the attention, and `answers` has one for each sample."""
    of_frames = answers[::_FRAME][: heard.shape[1]]
    numbers, firsts = np.unique(of_frames, return_index=True)
    shares = np.add.reduceat(heard[:, : len(of_frames)], firsts, axis=1)
    starts = _word_starts(tokenizer, text)
    path = _best_path(np.add.reduceat(np.log(shares + 1e-6), starts, axis=0))
    of_tokens = np.repeat(path, np.diff([*starts, len(text)]))
    return {
        int(numbers[n]): tokenizer.decode(np.array(text)[of_tokens == n].tolist()).strip()
        for n in np.unique(path)
    }


def _word_starts(tokenizer: Any, text: list[int]) -> list[int]:
    """A token may hold only part of a character."""
    starts, first = [0], 0
    for last in range(1, len(text) + 1):
        piece = tokenizer.decode(text[first:last])
        if not piece.endswith("\ufffd"):
            if first and _WORD_START.match(piece) and not _PUNCTUATION.match(piece):
                starts.append(first)
            first = last
    return starts


def _best_path(scores: np.ndarray) -> list[int]:
    """For each row a column, never an earlier one than for the row before, with the highest sum."""
    totals = scores.copy()
    for row in range(1, len(totals)):
        totals[row] += np.maximum.accumulate(totals[row - 1])
    path = [int(totals[-1].argmax())]
    for of_row in totals[-2::-1]:
        path.append(int(of_row[: path[-1] + 1].argmax()))
    return path[::-1]
