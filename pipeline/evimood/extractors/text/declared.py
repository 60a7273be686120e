"""How a model's folder says that a sentence is embedded, in sentence-transformers' files."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Self

from evimood.extractors.encoders.choosing import EncoderFolder

# In the order in which they are joined, with the flags that earlier versions wrote for them.
_POOLINGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "Sigmoid")
_REMEDY = "Choose another model, or load this one in a plugin"


@dataclass(frozen=True)
class Dense:
    folder: str
    activation: str  # a class of torch.nn


@dataclass(frozen=True)
class Declared:
    """A model that declares nothing gets the mean of its last layer."""

    poolings: tuple[str, ...]
    after_pooling: tuple[Dense | None, ...]  # None scales the vector to length 1
    width: int
    most_tokens: int | None
    prompt: str
    is_lower_cased: bool

    @classmethod
    def of(cls, folder: EncoderFolder) -> Self:
        try:
            return cls._read(folder)
        except LookupError, TypeError, AttributeError:
            raise folder.unusable(
                "its sentence-transformers files are damaged. Copy the model again"
            ) from None

    @classmethod
    def _read(cls, folder: EncoderFolder) -> Self:
        width = folder.count("hidden_size", "d_model", "dim", "n_embd", "emb_dim")
        general = folder.config("config_sentence_transformers.json", {})
        prompt = general["prompts"][name] if (name := general.get("default_prompt_name")) else ""
        poolings: tuple[str, ...] = ("mean",)
        after_pooling: list[Dense | None] = []
        for module in folder.config("modules.json", []):
            package, *_, kind = module["type"].split(".")
            path = PurePosixPath(module["path"]).name
            match kind if package == "sentence_transformers" else None:
                case "Transformer" if not path:
                    pass
                case "Pooling":
                    poolings = _poolings(folder, folder.config(f"{path}/config.json"), prompt)
                    width *= len(poolings)
                case "Dense":
                    config = folder.config(f"{path}/config.json")
                    after_pooling.append(_dense(folder, path, config))
                    width = config["out_features"]
                case "Normalize":
                    after_pooling.append(None)
                case _:
                    raise folder.unusable(f"it has a module {module['type']}. {_REMEDY}")
        options = folder.config("sentence_bert_config.json", {})
        limit, is_lower_cased = options.get("max_seq_length"), bool(options.get("do_lower_case"))
        return cls(poolings, tuple(after_pooling), width, limit, prompt, is_lower_cased)


def _poolings(folder: EncoderFolder, config: dict[str, Any], prompt: str) -> tuple[str, ...]:
    flagged = [name for name, flag in _POOLINGS.items() if config.get(f"pooling_mode_{flag}")]
    stated = config.get("pooling_mode") or flagged or "mean"
    poolings = (stated,) if isinstance(stated, str) else tuple(stated)
    if set(poolings) - _POOLINGS.keys() or (prompt and not config.get("include_prompt", True)):
        raise folder.unusable(f"Evimood does not have its sort of pooling. {_REMEDY}")
    return poolings


def _dense(folder: EncoderFolder, path: str, config: dict[str, Any]) -> Dense:
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in _ACTIVATIONS or config.get("use_residual"):
        raise folder.unusable(f"Evimood does not have the sort of layer in {path}. {_REMEDY}")
    if not (folder.path / path / "model.safetensors").is_file():
        raise folder.unusable(
            f"{path} has no model.safetensors, and opening a .bin file can run code. Save the "
            "model again with sentence-transformers"
        )
    return Dense(path, activation)
