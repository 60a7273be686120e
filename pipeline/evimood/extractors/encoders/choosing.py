"""From a model's name in params.yaml to a checked folder of weights, and what a recipe records."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evimood.errors import EvimoodError
from evimood.extractors.recipes import WeightsIdentity
from evimood.runtime import hub
from evimood.runtime.digests import content_digests, digest
from evimood.runtime.files import is_file, read_json
from evimood.runtime.layout import Study
from evimood.runtime.weights import fetch

# Through these, a model's files ask transformers to import or download code, or to open a pickle.
_UNSAFE_KEYS = ("auto_map", "transformers_weights")


@dataclass(frozen=True)
class EncoderFolder:
    key: str  # of params.yaml
    path: Path

    def config(self, name: str = "config.json", otherwise: Any = None) -> Any:
        """One of its JSON files. With `otherwise`, it may be absent."""
        if otherwise is not None and not is_file(self.path / name):
            return otherwise
        try:
            config = read_json(self.path / name)
        except OSError, ValueError:
            config = None
        if not isinstance(config, dict if otherwise is None else type(otherwise)):
            raise self.unusable(f"its {name} is missing or damaged. Copy the model again")
        return config

    def count(self, *names: str) -> int:
        """A size in config.json, which each family of models has its own name for."""
        config = self.config()
        if size := next((config[n] for n in names if isinstance(config.get(n), int)), None):
            return size
        raise self.unusable(f"its config.json has no {names[0]}. Choose another model")

    def unusable(self, cause_and_remedy: str) -> EvimoodError:
        return EvimoodError(f"{self.key}: cannot use {self.path}: {cause_and_remedy}.")


def choose_encoder(study: Study, key: str, name: str) -> tuple[EncoderFolder, WeightsIdentity]:
    """`name` is a folder, or a Hugging Face repository with an optional `@revision`."""
    if study.resolve(name).is_dir():
        folder = EncoderFolder(key, study.resolve(name))
        identity = WeightsIdentity(sha256=_content_digest(folder, study))
    elif pinned := hub.pinned_model(name):
        fetch(pinned, study.weights, study.store.digest_memo)
        folder = EncoderFolder(key, study.weights / pinned.folder)
        identity = WeightsIdentity(**pinned.identity, revision=pinned.revision)
    elif hub.is_repository(name):
        path, repository, commit = hub.fetch_model(name, study.weights, key)
        folder = EncoderFolder(key, path)
        sha256 = _content_digest(folder, study)
        identity = WeightsIdentity(origin=repository, revision=commit, sha256=sha256)
    else:
        raise EvimoodError(
            f"{key}: '{name}' is neither a model's folder nor a Hugging Face repository. Give a "
            "folder that holds config.json, or a name such as openai/whisper-base."
        )
    _refuse_code(folder)
    return folder, identity


def _content_digest(folder: EncoderFolder, study: Study) -> str:
    files = hub.model_files(folder.path)
    if not any(file.suffix == ".safetensors" and file.parent == folder.path for file in files):
        raise folder.unusable(
            "it has no model.safetensors, and opening a .bin or .pt file can run code. Convert "
            "it with save_pretrained, or name a revision that has safetensors, as in "
            "owner/model@refs/pr/2"
        )
    contents = content_digests(files, study.store.digest_memo)
    for file in (file for file in files if isinstance(contents[file], OSError)):
        raise folder.unusable(f"{file.name} cannot be read. Check access")
    return digest({file.relative_to(folder.path).as_posix(): contents[file] for file in files})


def _refuse_code(folder: EncoderFolder) -> None:
    others = ("tokenizer_config.json", "preprocessor_config.json")
    for config in folder.config(), *(folder.config(name, {}) for name in others):
        names_kernel = any("_implementation" in key and "/" in str(config[key]) for key in config)
        if names_kernel or any(map(config.get, _UNSAFE_KEYS)):
            raise folder.unusable(
                "it needs code of its own, which Evimood never runs. Choose a model that "
                "transformers supports by itself, or load this one in a plugin"
            )
