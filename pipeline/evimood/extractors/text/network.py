"""A text encoder, from token ids to one vector for each sentence. It loads torch."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import batched

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.encoders.loading import load_network, opening
from evimood.extractors.text.declared import Declared, Dense

Sentences = Sequence[Sequence[int]]

LENGTH_STEP = 4
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384, "mps": 4096}
_POOLINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.amax(dim=0),
    "mean": lambda states: states.mean(dim=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(dim=0) / len(states) ** 0.5,
    "weightedmean": lambda states: _mean_by_position(states),
    "lasttoken": lambda states: states[-1],
}


class SentenceEncoder(nn.Module):
    def __init__(self, folder: EncoderFolder) -> None:
        super().__init__()
        declared, self.transformer = Declared.of(folder), load_network(folder)
        self._poolings = declared.poolings
        with opening(folder):
            parts = [_dense(folder, d) if d else _UnitLength() for d in declared.after_pooling]
        self.head = nn.Sequential(*parts).requires_grad_(False)

    def forward(self, batch: Sentences) -> Tensor:
        return self.pooled(self.states(batch))

    def states(self, batch: Sentences) -> list[Tensor]:
        """For each sentence, the last state of each token."""
        device, config = self.transformer.device, self.transformer.config
        padding = getattr(config, "pad_token_id", None) or 0
        lengths = list(map(len, batch))
        mask = torch.arange(_padded(max(lengths))) < torch.tensor(lengths)[:, None]
        ids = torch.full(mask.shape, padding)
        ids[mask] = torch.tensor([token for sentence in batch for token in sentence])
        output = self.transformer(input_ids=ids.to(device), attention_mask=mask.long().to(device))
        return [states[:n] for states, n in zip(output.last_hidden_state, lengths, strict=True)]

    def pooled(self, sentences: list[Tensor]) -> Tensor:
        parts = [torch.stack(list(map(_POOLINGS[name], sentences))) for name in self._poolings]
        return self.head(torch.cat(parts, dim=1))


@cache
def load_encoder(folder: EncoderFolder, device: torch.device) -> SentenceEncoder:
    return SentenceEncoder(folder).to(device)


def batches(sentences: Sentences, device: torch.device) -> Iterator[tuple[int, ...]]:
    """The positions of sentences that have one length once they are padded."""
    by_length = defaultdict(list)
    for position, sentence in enumerate(sentences):
        by_length[_padded(len(sentence))].append(position)
    for length, positions in by_length.items():
        yield from batched(positions, max(1, _BATCH_TOKENS[device.type] // length), strict=False)


def _padded(length: int) -> int:
    """Padding moves the last digits, so it must not depend on a sentence's batch."""
    return -(-length // LENGTH_STEP) * LENGTH_STEP


class _UnitLength(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)


def _dense(folder: EncoderFolder, dense: Dense) -> nn.Module:
    stored = load_file(folder.path / dense.folder / "model.safetensors")
    outputs, inputs = stored["linear.weight"].shape
    linear = nn.Linear(inputs, outputs, bias="linear.bias" in stored)
    linear.load_state_dict({name.removeprefix("linear."): value for name, value in stored.items()})
    return nn.Sequential(linear, getattr(nn, dense.activation)())


def _mean_by_position(states: Tensor) -> Tensor:
    weights = torch.arange(1, len(states) + 1).to(states)
    return weights @ states / weights.sum()
