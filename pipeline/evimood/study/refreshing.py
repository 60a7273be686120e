"""`evimood refresh`: brings a study's dvc.yaml up to date, and keeps what the user added to it."""

import io
import shutil
from itertools import count
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from evimood.errors import EvimoodError
from evimood.runtime.files import write_text
from evimood.runtime.layout import Study
from evimood.settings.params import read_yaml
from evimood.stages.reconciling import reconcile
from evimood.stages.versions import MODELS_FILE, is_pipeline_current
from evimood.study.creating import template_files

RELEASED_PIPELINE = Path(__file__).parent / "released" / "dvc.yaml.in"  # of release 0.1.0
_OUTPUT_KEYS = ("outs", "metrics", "plots")


def refresh(study: str | Path = ".") -> list[str]:
    """Updates the study's dvc.yaml and .gitignore, and says what it did.

    It also makes models.dvc follow `push` in dvc.yaml, and restores the model cards and
    reports/paper/ of the version that DVC has checked out. It trains and extracts nothing.
    """
    opened = Study.open(study)
    lines = [*_refresh_gitignore(opened.folder), *_refresh_pipeline(opened.folder)]
    reconcile(opened)
    return lines or ["dvc.yaml is up to date."]


def _refresh_gitignore(folder: Path) -> list[str]:
    path, rule = folder / ".gitignore", f"!/{MODELS_FILE}"
    if not path.exists():
        shutil.copyfile(template_files()[".gitignore"], path)
        return ["Wrote .gitignore."]
    content = path.read_bytes()
    if rule.encode() in content.splitlines():
        return []
    path.write_bytes(content + b"\n" * (not content.endswith(b"\n")) + f"{rule}\n".encode())
    return [f"Added {MODELS_FILE} to what .gitignore lets git see."]


def _refresh_pipeline(folder: Path) -> list[str]:
    path, template = folder / "dvc.yaml", template_files()["dvc.yaml"]
    if is_pipeline_current(folder):
        return []
    lines = ["Updated dvc.yaml. Run `dvc repro`, which reuses the features in the store."]
    if not path.exists() or _is_as_released(path):
        shutil.copyfile(template, path)
        return lines
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    pipeline, text = yaml.load(template), io.StringIO()
    left_out = _carry_edits(read_yaml(path, yaml) or CommentedMap(), pipeline)
    yaml.dump(pipeline, text)
    names = (f"dvc.yaml.old{number or ''}" for number in count())
    backup = next(name for name in names if not (folder / name).exists())
    shutil.copyfile(path, folder / backup)
    write_text(path, text.getvalue(), is_private=False)
    lines += [
        f"Your stage {name} depends on models/. The top of dvc.yaml names a steadier dependency."
        for name, stage in pipeline["stages"].items()
        if any(dependency.startswith("models") for dependency in stage.get("deps", ()))
    ]
    return [
        *lines,
        f"Your edits were carried over, and the earlier file is now {backup}.",
        *(f"  Except your change to {key}, which has no place in the new one." for key in left_out),
    ]


def _is_as_released(path: Path) -> bool:
    def lines(file: Path) -> list[bytes]:
        return file.read_bytes().splitlines()

    return lines(path) == lines(RELEASED_PIPELINE)


def _carry_edits(edited: CommentedMap, pipeline: CommentedMap) -> list[str]:
    """Makes in `pipeline` each change by which `edited` differs from the release's.

    Returns the keys of the changes that cannot be made there.
    """
    released, left_out = YAML(typ="safe").load(RELEASED_PIPELINE)["stages"], []
    if not isinstance(stages := edited.get("stages"), dict):
        raise EvimoodError("dvc.yaml has no stages. Move it away, and refresh to get a new one.")
    for name, stage in stages.items():
        if name in released:
            keys = _carry_stage_edits(stage, released[name], pipeline["stages"][name])
            left_out += [f"stages.{name}.{key}" for key in keys]
        else:
            pipeline["stages"][name] = stage
    left_out += [f"stages.{name}" for name in released if name not in stages]
    for key in edited:
        if key == "vars":
            pipeline[key].extend(edited[key])
        elif key != "stages":
            pipeline[key] = edited[key]
    return left_out


def _carry_stage_edits(edited: dict, released: dict, stage: CommentedMap) -> list[str]:
    is_per_corpus, body = "do" in stage, stage.get("do", stage)
    left_out = [key for key in released if key not in edited]
    for key, value in edited.items():
        if value == released.get(key):
            continue
        if key == "cmd":
            body[key] = _with_command(value, released[key], body[key])
        elif key in {"foreach", "matrix", "do"} or (is_per_corpus and key in _OUTPUT_KEYS):
            left_out.append(key)
        elif isinstance(value, list):
            known = released.get(key, [])
            added = [item for item in value if _path(item) not in map(_path, known)]
            body.setdefault(key, []).extend(item for item in added if item not in body[key])
            left_out += [key] * any(item not in value for item in known)
        else:
            body[key] = value
    return left_out


def _with_command(edited: str | list[str], old: str, new: str) -> str | list[str]:
    if isinstance(edited, str):
        return edited.replace(old, new)
    return [command.replace(old, new) for command in edited]


def _path(item: str | dict) -> str:
    """Of a dependency or an output, which may come with its options."""
    return next(iter(item)) if isinstance(item, dict) else item
