"""Opening a model with transformers. Import this in workers only: it loads torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import nn

from evimood.errors import EvimoodError
from evimood.extractors.encoders.choosing import EncoderFolder

AS_DATA = {"local_files_only": True, "trust_remote_code": False}
_UNUSED = ("pooler.", "decoder.", "masked_spec_embed")


@contextmanager
def opening(folder: EncoderFolder) -> Iterator[None]:
    """A model that does not open stops the run: it would fail for every recording."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except EvimoodError, MemoryError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise folder.unusable(
            f"transformers cannot open it ({cause}). Copy it again, or choose another model"
        ) from error


def load_network(folder: EncoderFolder) -> Any:
    """Frozen and in fp32. Of an encoder and a decoder, only the encoder."""
    with opening(folder):
        model, report = transformers.AutoModel.from_pretrained(
            folder.path,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            **AS_DATA,
        )
    # transformers would leave these at random values.
    if missing := [k for k in report["missing_keys"] if not any(u in k for u in _UNUSED)]:
        raise folder.unusable(f"its weights lack {min(missing)}. Choose another model")
    network = model.get_encoder() if hasattr(model, "decoder") else model
    return network.eval().requires_grad_(False)


def layers_of(network: Any) -> nn.ModuleList | None:
    """Its stack of transformer layers. None if they share their weights, as in ALBERT."""
    stacks = (module for module in network.modules() if isinstance(module, nn.ModuleList))
    alike = [stack for stack in stacks if len(stack) == network.config.num_hidden_layers]
    return max(alike, key=lambda s: sum(p.numel() for p in s.parameters()), default=None)
