"""From the files given to `predict` to features, made with the model's own recipe."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evimood.corpora.folders import natural
from evimood.corpora.manifest import Corpus, Recording
from evimood.corpora.reading import read_corpus
from evimood.errors import DamagedInputError, EvimoodError
from evimood.extraction.engine import Extraction, require_some_success
from evimood.extraction.loose_files import (
    Role,
    by_stem,
    is_openface,
    loose_enrolment,
    loose_recording,
    loose_settings,
    loose_source,
    roles_of,
    unpaired_turns,
)
from evimood.extraction.loose_study import loose_study
from evimood.extraction.published import Features
from evimood.extraction.speakers.known_voices import interviewers_of
from evimood.extraction.speakers.roles import KnownVoices
from evimood.extractors.built_in import ParamChanges
from evimood.extractors.columns import Columns
from evimood.extractors.imported.reading import read_features
from evimood.extractors.plugins import PluginRecipe
from evimood.extractors.recipes import Recipe, require_same_recipes
from evimood.extractors.registry import Registry, built_in_of, in_order
from evimood.extractors.transcriber import Transcriber
from evimood.inference.corpus import require_extractable
from evimood.media.sources import Source
from evimood.media.tables import read_table
from evimood.media.transcripts import TRANSCRIPT_SUFFIXES
from evimood.runtime.layout import Study
from evimood.settings.base import changed
from evimood.settings.corpora import FILE_COLUMNS, CorpusSettings

_ANY_SCORE = "-1000000-1000000"  # a table's scores are not used here
_PLUGIN_REMEDY = (
    "Install its package, or use --params with a params.yaml that lies beside its code and has "
    "this under features.plugins"
)


def new_features(
    recipes: Mapping[str, Recipe],
    transcription: Recipe | None,
    paths: list[Path],
    options: Mapping[str, object],
    params: Path | None,
    scratch: Path,
    model_folder: Path,
) -> Features:
    """Of the kinds in a model's `recipes`. `options` are keys of a corpus, such as `speaker`."""
    # A model lies at models/<experiment>/<name>/model in its study.
    home = model_folder.resolve().parents[3:4]
    given = loose_study(params, recipes, home)
    study = _with_model_settings(given, recipes, transcription, scratch)
    registry = Registry(study)
    require_extractable(recipes, registry, _PLUGIN_REMEDY)
    language = Transcriber.from_recipe(transcription).settings.language if transcription else None
    if transcription:
        require_same_recipes(
            {"transcript": transcription}, {"transcript": registry.transcriber(language).recipe}
        )
    settings = loose_settings(
        path=str(paths[0]),
        scale=_ANY_SCORE,
        kinds=tuple(recipes),
        transcribe=bool(transcription),
        language=language,
        **options,
    )
    columns = {kind: c for kind, recipe in recipes.items() if (c := Columns.in_recipe(recipe))}
    corpus = _corpus(paths, settings, registry, columns)
    corpus = replace(corpus, enrolment=loose_enrolment(settings.interviewer_voice))
    known = _known_voices(home) if settings.diarize else KnownVoices()
    extraction = Extraction(study, registry, expected_columns=columns, known_voices=known)
    (extracted,) = extraction.run([corpus])
    require_some_success([extracted])
    extracted.without_words().write(scratch / "visits")
    return Features(scratch / "visits")


def _known_voices(home: Iterable[Path]) -> KnownVoices:
    """A model holds no voices, but the study that it lies in may still know its interviewers."""
    for folder in home:
        with suppress(EvimoodError, OSError):
            return interviewers_of(Study.open(folder))
    return KnownVoices()


def _with_model_settings(
    study: Study, recipes: Mapping[str, Recipe], transcription: Recipe | None, scratch: Path
) -> Study:
    """The recipes pass through the settings' checks, so a model can name no file or download.

    A plugin's class and settings are never taken from the model.
    """
    changes: ParamChanges = {"runtime.store": str(scratch / "store"), "runtime.scheduler": None}
    of_built_in: ParamChanges = {}
    for recipe in filter(None, [*(recipes[kind] for kind in in_order(recipes)), transcription]):
        if extractor := built_in_of(recipe):
            of_built_in |= extractor.as_params() | extractor.model_params(study.weights)
        elif plugin := PluginRecipe.within(recipe):
            changes |= plugin.as_params()
    try:
        return replace(study, params=changed(study.params, changes | of_built_in))
    except ValueError:
        raise EvimoodError(
            "The model's recipes hold settings that this Evimood does not allow. Use the Evimood "
            "named in its model.json, or copy the model again."
        ) from None


def _corpus(
    paths: list[Path], settings: CorpusSettings, registry: Registry, columns: Mapping[str, Columns]
) -> Corpus:
    inputs = registry.inputs(settings.kinds)
    imported = next(
        (columns.get(k) for k, sources in inputs.items() if "features" in sources), None
    )
    sources = {path: loose_source(path, settings) for path in paths}
    if len(paths) == 1 and _is_table_of_visits(sources[paths[0]], imported):
        return read_corpus("visits", settings, paths[0], registry)
    roles = {path: _role(source, imported, len(inputs) == 1) for path, source in sources.items()}
    return Corpus("visits", settings, None, _one_visit(roles, settings), [], None, inputs)


def _is_table_of_visits(source: Source, imported: Columns | None) -> bool:
    """A file of features may have a subject column too."""
    if source.suffix not in {".csv", ".tsv", ".xlsx", ".sav", ".zsav"} or is_openface(source):
        return False
    try:
        table = read_table(
            source, lambda names: "subject" in names, "one named subject", wanted=["subject"]
        )
    except DamagedInputError:
        return False
    if imported is None or table.has("features"):
        return True
    return any(map(table.has, [*FILE_COLUMNS, "text"])) and not _has_columns(source, imported)


def _one_visit(roles: Mapping[Path, Role], settings: CorpusSettings) -> list[Recording]:
    """Files with one stem are one recording, as are just a sound or video file and a transcript."""
    paths = list(roles)
    is_one_recording = len(set(roles.values())) == len(roles)
    groups = {paths[0].stem: paths} if is_one_recording else by_stem(paths)
    names, recordings = sorted(groups, key=natural), []
    for name in names:
        files = {roles[path]: path for path in groups[name]}
        if len(files) < len(groups[name]):
            raise EvimoodError(
                f"Two files of one sort are named {name}. All the files are taken as one visit: "
                "give several visits as a table, with a `subject` column."
            )
        recordings.append(loose_recording(names[0], name, files, settings))
    for recording in recordings:
        if recording.turns and not (recording.sound or recording.transcript):
            raise unpaired_turns(recording.turns.path)
    return recordings


def _role(source: Source, imported: Columns | None, is_only_kind: bool) -> Role:
    """`imported` are the columns that the model reads from files of features, if it does."""
    if imported:
        is_table = source.suffix in TRANSCRIPT_SUFFIXES and _has_columns(source, imported)
        if is_only_kind or is_table or source.suffix == ".parquet":
            return "features"
    try:
        return roles_of(source)[0]
    except DamagedInputError as error:
        raise EvimoodError(f"Cannot use {source}: {error}.") from None


def _has_columns(source: Source, expected: Columns) -> bool:
    """Whether it has any of them, so that a file with one too few is still known for what it is."""
    try:
        columns = read_features(source).summary().columns
    except DamagedInputError:
        return False
    is_embedding = bool(columns.embedding_width and expected.embedding_width)
    return is_embedding or not set(columns.names).isdisjoint(expected.names)
