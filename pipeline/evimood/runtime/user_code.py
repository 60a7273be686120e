"""Classes that params.yaml names as `module:Class`, from the study's folder or from a package."""

import ast
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from pkgutil import resolve_name as import_name
from typing import Any

from evimood.errors import EvimoodError
from evimood.runtime.code import source_digest
from evimood.runtime.digests import digest

_INSTALLED = {"site-packages", "dist-packages"}
_imported_digests: dict[str, str] = {}  # by module
_distributions = cache(packages_distributions)


@dataclass(frozen=True)
class UserClass:
    path: str  # module:Class
    folder: Path | None  # the study's; None for a class that an installed package names
    key: str  # where params.yaml names it
    reads_installed_code: bool = False  # of its package, in place of trusting the version

    @property
    def module(self) -> str:
        return self.path.partition(":")[0]

    def load(self) -> Any:
        """Imports it, again if its code has changed while a notebook stayed open."""
        current, sys.path[:] = self.digest(), self._search_path
        if _imported_digests.setdefault(self.module, current) != current:
            _imported_digests[self.module] = current
            for name in self._sources():
                sys.modules.pop(name, None)
        # Python takes cached bytecode as current if an edit keeps the file's size and second.
        was_uncached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            return import_name(self.path)
        except (ImportError, AttributeError, SyntaxError) as error:
            raise EvimoodError(
                f"{self.key}: cannot import {self.path} ({type(error).__name__}: {error}). "
                "Check the name, and that the packages it needs are installed."
            ) from error
        except Exception as error:
            raise _user_error(f"{self.key}: cannot import {self.path}", error) from error
        finally:
            sys.dont_write_bytecode = was_uncached

    def digest(self) -> str:
        """Of its code, or of its version if it is installed. Nothing is imported."""
        invalidate_caches()
        package = self.module.partition(".")[0]
        spec = self._spec(package)
        if spec is None:
            raise EvimoodError(
                f"{self.key}: there is no module '{package}'. Put {package}.py, or a folder "
                f"{package}/, beside params.yaml, or install the package."
            )
        sources = {name: source_digest(file) for name, file in self._sources().items()}
        return digest([self.path, sources or _installed_versions(package)])

    @property
    def _search_path(self) -> list[str]:
        return list(dict.fromkeys([str(self.folder), *sys.path] if self.folder else sys.path))

    def _spec(self, package: str) -> ModuleSpec | None:
        return PathFinder.find_spec(package, self._search_path) or find_spec(package)

    def _sources(self) -> dict[str, Path]:
        """By module: its file, and each file that it imports and that is not installed."""
        sources: dict[str, Path] = {}
        waiting = [self.module]
        while waiting:
            name = waiting.pop()
            if name and name not in sources:
                waiting.append(name.rpartition(".")[0])
                if file := self._source(name):
                    sources[name] = file
                    waiting += _imports(name, file)
        return sources

    def _source(self, module: str) -> Path | None:
        package, *inner = module.split(".")
        is_fixed = package == "evimood" or package in sys.stdlib_module_names
        spec = None if is_fixed else self._spec(package)
        reads_installed = self.reads_installed_code and package == self.module.partition(".")[0]
        for root in (spec.submodule_search_locations or [str(spec.origin)]) if spec else ():
            base = Path(root).with_suffix("").joinpath(*inner)
            for file in base / "__init__.py", base.with_suffix(".py"):
                if file.is_file() and (reads_installed or _INSTALLED.isdisjoint(file.parts)):
                    return file
        return None


@contextmanager
def error_in_user_code(heading: str) -> Iterator[None]:
    """Stops with the error and its place. Use it only where no one's data can be in the message."""
    try:
        yield
    except EvimoodError:
        raise
    except Exception as error:
        raise _user_error(heading, error) from error


def _user_error(heading: str, error: Exception) -> EvimoodError:
    frames = traceback.extract_tb(error.__traceback__)
    files = (frame for frame in reversed(frames) if Path(frame.filename).is_file())
    last = next((f for f in files if _INSTALLED.isdisjoint(Path(f.filename).parts)), frames[-1])
    return EvimoodError(
        f"{heading} ({type(error).__name__}: {error}). Correct {last.filename}, line {last.lineno}."
    )


def _imports(module: str, file: Path) -> Iterator[str]:
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    try:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{origin}.{alias.name}" for alias in node.names)
    except SyntaxError, ImportError:
        return  # importing it gives the better message


def _installed_versions(package: str) -> list[str]:
    return [version(name) for name in sorted(_distributions().get(package, ()))]
