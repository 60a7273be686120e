"""Every kind of feature that a study has: the built-in ones, entry points and features.plugins."""

from collections.abc import Collection, Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from evimood.errors import EvimoodError, suggest
from evimood.extractors.appearance.extractor import Appearance
from evimood.extractors.base import InputType
from evimood.extractors.built_in import BuiltIn
from evimood.extractors.face.extractors import Face, OpenFace
from evimood.extractors.imported.extractor import ImportedFeatures
from evimood.extractors.plugins import Plugin
from evimood.extractors.prosody.extractor import Prosody
from evimood.extractors.recipes import Recipe
from evimood.extractors.speakers.extractors import ChannelTurns, Diarizer
from evimood.extractors.specs import ExtractorSpec
from evimood.extractors.speech.extractor import Speech
from evimood.extractors.text.extractor import Text
from evimood.extractors.transcriber import Transcriber
from evimood.extractors.voice import Voice
from evimood.runtime.layout import Study
from evimood.runtime.store import AREAS
from evimood.runtime.user_code import UserClass
from evimood.settings.base import is_folder_name

ENTRY_POINT_GROUP = "evimood.extractors"

# In the order of reports and models. Of two extractors of one kind, a corpus uses the first for
# which it has any input.
BUILT_IN: list[type[BuiltIn]] = [
    Voice,
    Speech,
    OpenFace,
    Face,
    Appearance,
    Text,
    ImportedFeatures,
]

_RESERVED = (
    *("transcripts", "turns", "measures", "manifest", "quality", "speakers"),  # published files
    *("all", "shared", "median", "networks"),  # beside kinds in lists, branches and stacking
    # A network's branch is an attribute of a torch module, which has these already.
    *("apply", "buffers", "children", "clear", "compile", "cpu", "cuda", "double", "eval", "float"),
    *("forward", "half", "items", "keys", "modules", "parameters", "pop", "to", "train"),
    *("training", "type", "update", "values"),
)

KindInputs = dict[str, list[InputType]]  # what each kind can be made from, the preferred first


def built_in_classes() -> dict[str, type[BuiltIn]]:
    """By extractor, which is also its folder in the store."""
    steps: list[type[BuiltIn]] = [Transcriber, Diarizer, ChannelTurns, Prosody]
    return {extractor.name: extractor for extractor in (*BUILT_IN, *steps)}


def built_in_inputs() -> KindInputs:
    inputs: KindInputs = {}
    for extractor in BUILT_IN:
        inputs.setdefault(_kind_of(extractor), []).append(extractor.input)
    return inputs


def built_in_of(recipe: Recipe) -> BuiltIn | None:
    """The built-in extractor with these settings. None if the recipe is a plugin's."""
    extractor = built_in_classes().get(recipe.extractor)
    return extractor.from_recipe(recipe) if extractor else None


def in_order(kinds: Iterable[str]) -> list[str]:
    """The built-in kinds first, then the rest by name."""
    positions = {kind: position for position, kind in enumerate(built_in_inputs())}
    return sorted(set(kinds), key=lambda kind: (positions.get(kind, len(positions)), kind))


def require_known(key: str, named: Iterable[str], known: Collection[str]) -> None:
    for kind in named:
        if kind not in known:
            raise EvimoodError(f"{key}: '{kind}' is not a kind of feature. {suggest(kind, known)}")


def listed_kinds(kinds: str | Iterable[str] | None) -> list[str]:
    """From a command or a flow: a list, or names between commas."""
    names = kinds.split(",") if isinstance(kinds, str) else kinds or ()
    return [kind.strip() for kind in names if kind.strip()]


class Registry:
    """The extractors of one study. Each is set up only when it is asked for."""

    def __init__(self, study: Study) -> None:
        self._study, features = study, study.params.features
        self._built_in = [extractor for extractor in BUILT_IN if extractor.is_enabled(features)]
        self._plugin_classes = _installed_classes() | {
            name: UserClass(
                plugin.extractor,
                study.folder,
                f"features.plugins.{name}",
                reads_installed_code=True,
            )
            for name, plugin in features.plugins.items()
        }
        _refuse_taken_names(self._plugin_classes)
        self._specs: dict[str, ExtractorSpec] = {}
        self.kinds = in_order([*map(_kind_of, self._built_in), *self._plugin_classes])

    def inputs(self, kinds: Iterable[str]) -> KindInputs:
        built_in = built_in_inputs()
        return {kind: built_in.get(kind) or [self.named(kind).input] for kind in in_order(kinds)}

    def extractor(self, kind: str, source: InputType) -> ExtractorSpec:
        """The one that makes this kind from this input."""
        names = (e.name for e in self._built_in if (_kind_of(e), e.input) == (kind, source))
        return self.named(next(names, kind))

    def named(self, name: str) -> ExtractorSpec:
        if name not in self._specs:
            study = self._study
            if name in self._plugin_classes:
                self._specs[name] = self.plugin(name).spec(study)
            else:
                extractor = built_in_classes()[name].from_study(study)
                self._specs[name] = ExtractorSpec.of(extractor, study.params.features)
        return self._specs[name]

    def transcriber(self, language: str | None) -> ExtractorSpec:
        study = self._study
        return ExtractorSpec.of(Transcriber.for_language(study, language), study.params.features)

    def diarizer(self, is_sample: bool) -> ExtractorSpec:
        diarizer = Diarizer(Diarizer.Settings(is_sample=is_sample))
        return ExtractorSpec.of(diarizer, self._study.params.features)

    def plugin(self, name: str) -> Plugin:
        given = self._study.params.features.plugins.get(name)
        settings = given.settings if given else {}
        return Plugin.of(name, self._plugin_classes[name], settings, self._study.resolve("."))


def _kind_of(extractor: type[BuiltIn]) -> str:
    return extractor.kind or extractor.name


@cache
def _entry_points() -> list[EntryPoint]:
    return list(entry_points(group=ENTRY_POINT_GROUP))


def _installed_classes() -> dict[str, UserClass]:
    classes: dict[str, UserClass] = {}
    for point in _entry_points():
        key = f"The extractor '{point.name}' of the package {point.dist and point.dist.name}"
        code = UserClass(f"{point.module}:{point.attr}", None, key, reads_installed_code=True)
        if (other := classes.setdefault(point.name, code)).path != code.path:
            raise EvimoodError(f"{key} has the same name as {other.path}. Uninstall one of them.")
    return classes


def _refuse_taken_names(classes: dict[str, UserClass]) -> None:
    """Case does not count, since a kind names a folder."""
    taken = {*built_in_classes(), *built_in_inputs(), *AREAS, *_RESERVED}
    for name, code in classes.items():
        if not is_folder_name(name):
            raise EvimoodError(f"{code.key}: name it with letters, digits, '-' and '_' only.")
        if name.casefold() in taken:
            raise EvimoodError(f"{code.key}: the name '{name}' is taken. Give it another name.")
        taken.add(name.casefold())
