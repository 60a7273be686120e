"""Models that a user names on Hugging Face. Each is downloaded once, and stays at that commit."""

import re
from pathlib import Path
from urllib.parse import quote

from evimood.runtime.files import creating_folder, is_file, write_text
from evimood.runtime.progress import say
from evimood.runtime.weights import PINNED, DownloadError, Weights

_REPOSITORY = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\w[\w./-]*))?", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
# Settings, vocabularies and weights, but no code and no pickle.
_FILES = ("*.json", "*.txt", "*.model", "*.codes", "model.safetensors", "model-*.safetensors")
_MODULE_FILES = ("[0-9]_*/config.json", "[0-9]_*/model.safetensors")  # of sentence-transformers


def is_repository(name: str) -> bool:
    return bool(_REPOSITORY.fullmatch(name))


def pinned_model(name: str) -> Weights | None:
    """The model of that name among those whose hashes come with Evimood."""
    on_hub = (model for model in PINNED.values() if model.revision)
    return next((m for m in on_hub if name in (m.origin, f"{m.origin}@{m.revision}")), None)


def is_at_hand(name: str, root: Path) -> bool:
    """Whether `repository@commit` needs no download that Evimood cannot vouch for."""
    has_commit = is_repository(name) and _COMMIT.fullmatch(name.partition("@")[2])
    return bool(pinned_model(name) or (has_commit and _path(name, root).is_dir()))


def model_files(folder: Path) -> list[Path]:
    """Those of a model's folder that decide its output."""
    found = (file for pattern in (*_FILES, *_MODULE_FILES) for file in folder.glob(pattern))
    return sorted(file for file in found if not file.name.startswith("."))


def fetch_model(name: str, root: Path, key: str) -> tuple[Path, str, str]:
    """Its folder, its repository and its commit. `key` is the setting that names it."""
    repository, _, revision = name.partition("@")
    try:
        commit = _commit(repository, revision or "main", root)
        if not (folder := _path(f"{repository}@{commit}", root)).is_dir():
            _download(repository, commit, folder)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise DownloadError(
            f"{key}: there is no folder '{name}', and it could not be downloaded: {cause}\n"
            "Check the name and the network, or download the model elsewhere and give its folder."
        ) from error
    return folder, repository, commit


def _path(name: str, root: Path) -> Path:
    return root / quote(name.replace("/", "--"), safe="@")


def _commit(repository: str, revision: str, root: Path) -> str:
    """A branch is looked up only once, so a model that its authors change stays as it was."""
    if _COMMIT.fullmatch(revision):
        return revision
    memo = _path(f"{repository}@{revision}.txt", root)
    if not is_file(memo):
        from huggingface_hub import model_info

        write_text(memo, str(model_info(repository, revision=revision).sha), is_private=False)
    return memo.read_text(encoding="utf-8").strip()


def _download(repository: str, commit: str, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    say(f"Downloading {repository} to {folder} (needed once)")
    with creating_folder(folder, is_private=False) as draft:
        patterns = [*_FILES, *_MODULE_FILES]
        snapshot_download(repository, revision=commit, local_dir=draft, allow_patterns=patterns)
