"""Fingerprints of code, which ignore its comments, docstrings and layout.

They follow imports, so no list of files can fall behind.
"""

import ast
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from evimood.runtime.digests import digest, file_digest, read_memo
from evimood.runtime.files import write_json

PACKAGE = Path(__file__).parents[1]
_ASSET_SUFFIXES = {".html", ".css", ".js", ".toml", ".bib"}
_TASK_MODULE = re.compile(r"(evimood[\w.]+):\w")
_FILE_NAME = re.compile(r"[\w.-]+")


class _Module(NamedTuple):
    content_digest: str
    source_digest: str
    imports: list[str]
    task_modules: list[str]  # of the functions that it names for workers to run
    quoted_names: list[str]  # any of which may be a file or folder beside it


@cache
def code_digest(module: str, within: tuple[str, ...], with_tasks: bool = False) -> str:
    """Of a module and all that it imports from these layers or packages.

    `with_tasks` also follows the functions that it names for workers to run.
    """
    return digest({file: _digest_of(file) for file in code_files(module, within, with_tasks)})


def source_digest(file: Path) -> str:
    """Of one Python file."""
    try:
        return digest(ast.unparse(_without_docstrings(file)))
    except SyntaxError:
        return file_digest(file)


def code_files(module: str, within: tuple[str, ...], with_tasks: bool = False) -> list[str]:
    """Those that `code_digest` covers, relative to the package."""
    files, waiting, memo_before = set(), [module], dict(_memo())
    while waiting:
        file = _file_of(waiting.pop())
        if file and file not in files:
            files.add(file)
            parsed = _parsed(file)
            names = parsed.imports + parsed.task_modules * with_tasks
            waiting += [name for name in names if name.removeprefix("evimood.").startswith(within)]
    if _memo() != memo_before:
        with suppress(OSError):  # without the memo, parsing costs each run a second
            write_json(_memo_path(), _memo())
    return sorted(files.union(*map(_assets, files)))


def _digest_of(file: str) -> str:
    return _parsed(file).source_digest if file.endswith(".py") else file_digest(PACKAGE / file)


@cache
def _file_of(module: str) -> str | None:
    path = module.removeprefix("evimood.").replace(".", "/")
    files = (f"{path}/__init__.py", f"{path}.py")
    return next((file for file in files if (PACKAGE / file).is_file()), None)


@cache
def _assets(module_file: str) -> list[str]:
    """The files and folders beside a module whose names it mentions in quotes."""
    folder = (PACKAGE / module_file).parent
    named = [folder / name for name in _names_in(folder) & {*_parsed(module_file).quoted_names}]
    files = (file for path in named for file in (path, *path.glob("*")))
    return [f.relative_to(PACKAGE).as_posix() for f in files if f.suffix in _ASSET_SUFFIXES]


@cache
def _names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()}


@cache
def _parsed(file: str) -> _Module:
    content_digest, memo = file_digest(PACKAGE / file), _memo()
    if file not in memo or memo[file][0] != content_digest:
        tree = _without_docstrings(PACKAGE / file)
        constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        strings = sorted({value for value in constants if isinstance(value, str)})
        memo[file] = [
            content_digest,
            digest(ast.unparse(tree)),
            [name for name in _imports(tree) if name.startswith("evimood.")],
            [module for string in strings for module in _TASK_MODULE.findall(string)],
            list(filter(_FILE_NAME.fullmatch, strings)),
        ]
    return _Module(*memo[file])


def _without_docstrings(file: Path) -> ast.Module:
    def does_nothing(statement: ast.stmt) -> bool:
        is_literal = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        return is_literal or isinstance(statement, ast.Pass)

    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not does_nothing(statement)]
    return tree


def _imports(tree: ast.Module) -> list[str]:
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


@cache
def _memo() -> dict[str, list]:
    """The fields of each file's `_Module`."""
    return read_memo(_memo_path())


def _memo_path() -> Path:
    key = digest([str(PACKAGE), sys.version, file_digest(Path(__file__))])
    return user_cache_path("evimood") / "code" / f"{key}.json"
