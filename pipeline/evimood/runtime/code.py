"""Fingerprints of Evimood's own code. They follow imports, so no list of files can fall behind."""

import ast
import re
from functools import cache
from pathlib import Path

from evimood.runtime.digests import digest, file_digest

PACKAGE = Path(__file__).parents[1]
_ASSETS = {".html", ".css", ".js", ".toml", ".bib"}


@cache
def code_digest(module: str, within: tuple[str, ...], with_tasks: bool = False) -> str:
    """Of a module and all that it imports from these layers or packages.

    `with_tasks` also follows the functions that it names for workers to run.
    """
    return digest({name: _text(name) for name in code_files(module, within, with_tasks)})


def source_digest(file: Path) -> str:
    """Of a Python file, whatever its comments and layout."""
    try:
        return digest(ast.unparse(ast.parse(file.read_bytes())))
    except SyntaxError:
        return file_digest(file)


@cache
def code_files(module: str, within: tuple[str, ...], with_tasks: bool = False) -> list[str]:
    found, waiting = set(), [module]
    while waiting:
        path = waiting.pop().removeprefix("evimood.").replace(".", "/")
        file = f"{path}/__init__.py" if (PACKAGE / path).is_dir() else f"{path}.py"
        if file not in found and (PACKAGE / file).is_file():
            found.add(file)
            tasks = re.findall(r"(evimood[\w.]+):\w", _text(file)) if with_tasks else []
            waiting += [name for name in (*_imported(file), *tasks) if name[8:].startswith(within)]
    return sorted(found.union(*map(_assets, found)))


def _assets(module_file: str) -> list[str]:
    """The files and folders beside a module whose names it mentions in quotes."""
    beside = (PACKAGE / module_file).parent.iterdir()
    named = (path for path in beside if f'"{path.name}"' in _text(module_file))
    files = (file for path in named for file in (path, *path.glob("*")) if file.suffix in _ASSETS)
    return [file.relative_to(PACKAGE).as_posix() for file in files]


@cache
def _imported(file: str) -> list[str]:
    names = []
    for statement in re.findall(r"^ *(from evimood\S* import (?:\([^)]*\)|.*))", _text(file), re.M):
        (node,) = ast.parse(statement).body
        assert isinstance(node, ast.ImportFrom)
        names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


@cache
def _text(file: str) -> str:
    return (PACKAGE / file).read_text(encoding="utf-8")
