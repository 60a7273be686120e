"""Extractors from outside Evimood. Only workers import them.

A worker describes a plugin once for each version of its code and settings, and the description is
kept in the user's cache. So a run with nothing to do imports no plugin. The description also shows
that this user has already chosen to run this code from this folder.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path
from pydantic import BaseModel, Field, JsonValue, ValidationError

from evimood.errors import EvimoodError, raise_problems
from evimood.extractors.base import Extractor
from evimood.extractors.built_in import BuiltIn, ParamChanges
from evimood.extractors.recipes import Recipe, SpeechDetection, Tracking
from evimood.extractors.specs import ExtractorSpec, Traits
from evimood.runtime.code import code_digest
from evimood.runtime.digests import content_digests, digest
from evimood.runtime.files import write_text
from evimood.runtime.layout import Study
from evimood.runtime.user_code import UserClass, error_in_user_code
from evimood.runtime.worker import Context, Task, TaskError, Worker
from evimood.settings.explaining import explain

_INPUTS = ("audio", "words", "face")
_instances: dict[str, Extractor] = {}  # in a worker, so that their models stay loaded


def _is_unset(value: object) -> bool:
    return not value


class PluginRecipe(BaseModel, frozen=True):
    """The fields of a plugin's `Recipe`."""

    plugin: str  # module:Class, to tell the user what a model needs. It is never imported.
    code: str | None
    settings: dict[str, JsonValue]
    weights: list[dict[str, str]] = Field(default=[], exclude_if=_is_unset)
    speech: SpeechDetection | None = Field(default=None, exclude_if=_is_unset)
    tracking: Tracking | None = Field(default=None, exclude_if=_is_unset)

    @classmethod
    def within(cls, recipe: Recipe) -> Self | None:
        try:
            return cls.model_validate(recipe.model_dump())
        except ValidationError:
            return None

    def as_params(self) -> ParamChanges:
        finder = self.speech or self.tracking
        return finder.as_params() if finder else {}


class _Description(BaseModel):
    traits: Traits
    settings: dict[str, JsonValue]  # with the defaults filled in
    paths: dict[str, Path]  # the settings that name a file or a folder


@dataclass(frozen=True)
class Plugin:
    name: str
    code: UserClass
    code_digest: str
    settings: Mapping[str, JsonValue]
    home: Path  # where the paths in its settings start
    recipe_digest: str = ""

    @classmethod
    def of(cls, name: str, code: UserClass, settings: Mapping[str, JsonValue], home: Path) -> Self:
        return cls(name, code, code.digest(), settings, home)

    @property
    def title(self) -> str:
        return f"{self.code.key} ({self.code.path})"

    @property
    def has_run_here(self) -> bool:
        """Whether this user has imported this very code from this folder before."""
        return self._cache_folder.is_dir()

    def spec(self, study: Study) -> ExtractorSpec:
        description, features = self._description(study), study.params.features
        traits = description.traits
        speech, tracking = SpeechDetection.of(features), Tracking.of(features)
        contents = {key: self._content(key, path, study) for key, path in description.paths.items()}
        fields = PluginRecipe(
            plugin=self.code.path,
            code=self.code_digest if traits.tracks_code else None,
            settings=description.settings | contents,
            weights=[pinned.identity for pinned in traits.weights],
            speech=speech if traits.input == "audio" else None,
            tracking=tracking if traits.input == "face" else None,
        ).model_dump(mode="json")
        recipe = Recipe(extractor=self.name, version=traits.version, **fields)
        source = replace(self, recipe_digest=digest(fields))
        return ExtractorSpec(recipe, traits, source, speech, tracking)

    def instance(self) -> Extractor:
        """In a worker."""
        key = digest([self.name, self.code_digest, self.settings, self.recipe_digest])
        if key not in _instances:
            _instances[key] = self._new_instance()
        return _instances[key]

    @property
    def _cache_folder(self) -> Path:
        folder = self.code.folder and str(self.code.folder.resolve())
        return user_cache_path("evimood") / "plugins" / digest([folder, self.code_digest])

    def _description(self, study: Study) -> _Description:
        key = digest(
            [self.name, self.settings, str(self.home), code_digest(__name__, ("extractors",))]
        )
        cached = self._cache_folder / f"{key}.json"
        with suppress(OSError, ValidationError):
            return _Description.model_validate_json(cached.read_bytes())
        worker, task = Worker(Context()), Task(f"{__name__}:describe", (self,))
        try:
            description = worker.run(task, study.params.runtime.patience_seconds)
        except TaskError as error:
            raise EvimoodError(f"{self.title} cannot be loaded: {error}.") from None
        finally:
            worker.stop()
        with suppress(OSError):  # without the cache, each run imports it
            write_text(cached, description.model_dump_json())
        return description

    def _content(self, key: str, path: Path, study: Study) -> JsonValue:
        files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
        contents = content_digests(files, study.store.digest_memo)
        for file in files:
            if isinstance(contents[file], OSError):
                raise EvimoodError(
                    f"{self.code.key}.settings.{key}: cannot read {file}. Correct the path, which "
                    "starts at the study's folder."
                )
        return {"sha256": digest({f.relative_to(path).as_posix(): contents[f] for f in files})}

    def _new_instance(self) -> Extractor:
        extractor_class = self._extractor_class()
        try:
            settings = extractor_class.Settings.model_validate(self.settings)
        except ValidationError as error:
            problems = explain(error, extractor_class.Settings)
            raise_problems(f"Cannot use {self.code.key}.settings", problems)
        paths = {key: self.home / path.expanduser() for key, path in _paths(settings).items()}
        with error_in_user_code(f"{self.title} cannot be made from its settings"):
            extractor = extractor_class(settings.model_copy(update=paths))
        if not hasattr(extractor, "context"):
            raise EvimoodError(f"{self.title}: its __init__ must call super().__init__(settings).")
        extractor.name = self.name
        return extractor

    def _extractor_class(self) -> type[Extractor]:
        if self.code.digest() != self.code_digest:
            raise EvimoodError(f"{self.title} was edited during the run. Run it again.")
        loaded = self.code.load()
        if not (isinstance(loaded, type) and issubclass(loaded, Extractor)):
            fault = "it is not an extractor. Make it a subclass of evimood.Extractor"
        elif issubclass(loaded, BuiltIn):
            fault = "it is one of Evimood's own extractors. Subclass evimood.Extractor itself"
        elif getattr(loaded, "input", None) not in _INPUTS:
            fault = 'it must say what it reads. Set input = "audio", "words" or "face" in the class'
        elif not issubclass(loaded.Settings, Extractor.Settings):
            fault = "its settings have no types. Write class Settings(evimood.Extractor.Settings)"
        elif not _overrides_extraction(loaded):
            fault = "it has no method `extract`. Write one that returns the rows"
        else:
            return loaded
        raise EvimoodError(f"{self.title}: {fault}.")


def _paths(settings: BaseModel) -> dict[str, Path]:
    return {key: value for key, value in settings if isinstance(value, Path)}


def _overrides_extraction(extractor_class: type[Extractor]) -> bool:
    has_batches = extractor_class.extract_batch is not Extractor.extract_batch
    has_extract = extractor_class.extract is not Extractor.extract
    return has_extract or (has_batches and extractor_class.input == "words")


def describe(context: Context, plugin: Plugin) -> _Description:
    """A worker's task."""
    extractor = plugin.instance()
    try:
        traits = Traits.model_validate(extractor)
    except ValidationError as error:
        faults = [f"{fault['loc'][0]}: {fault['msg']}." for fault in error.errors()]
        raise_problems(f"Cannot use the attributes of {plugin.title}", faults)
    settings = extractor.settings.model_dump(mode="json")
    return _Description(traits=traits, settings=settings, paths=_paths(extractor.settings))
