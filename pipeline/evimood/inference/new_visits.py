"""From the files given to `predict` to features, made with the model's own recipe."""

from pathlib import Path
from typing import Any

from evimood.corpora.folders import natural
from evimood.corpora.manifest import Corpus
from evimood.corpora.reading import read_corpus
from evimood.errors import DamagedInputError, EvimoodError
from evimood.extraction.engine import Extraction, require_some_success
from evimood.extraction.loose_files import (
    Role,
    by_stem,
    is_openface,
    loose_recording,
    loose_settings,
    loose_source,
    roles_of,
    unpaired_turns,
)
from evimood.extraction.published import Features
from evimood.extractors.recipes import (
    chosen_models,
    feature_recipes,
    require_extractable,
    require_same_recipes,
    transcript_recipe,
)
from evimood.media.sources import Source
from evimood.media.tables import read_table
from evimood.runtime.layout import Study
from evimood.runtime.weights import WHISPERS
from evimood.settings.base import changed
from evimood.settings.corpora import CorpusSettings
from evimood.settings.params import Params, load_params

_ANY_SCORE = "-1000000-1000000"  # a table's scores are not used here
_APPEARANCE_KEYS = ["frames_per_second", "pixels", "keep_crops", "channels", "mean", "deviation"]


def new_features(
    about: dict[str, Any],
    paths: list[Path],
    options: dict[str, Any],
    params: Path | None,
    scratch: Path,
) -> Features:
    """`options` are keys of a corpus, such as `speaker`."""
    study, transcription = _study_for(about, params, scratch), about["transcription"]
    recipes = feature_recipes(study)
    try:
        require_extractable(about["recipes"], recipes)
    except EvimoodError as error:
        raise EvimoodError(
            f"{error} If they differ in weights, name the backbone in a params.yaml, and give that "
            "with --params. If in version, use the Evimood named in model.json."
        ) from None
    settings = loose_settings(
        path=str(paths[0]),
        scale=_ANY_SCORE,
        kinds=tuple(about["recipes"]),
        transcribe=bool(transcription),
        language=transcription and transcription["language"],
        **options,
    )
    is_table = len(paths) == 1 and _is_table_of_visits(loose_source(paths[0], settings))
    corpus = read_corpus("visits", settings, paths[0]) if is_table else _one_visit(paths, settings)
    whisper = transcription and transcript_recipe(study, settings.language)
    if whisper:
        require_same_recipes({"text": transcription}, {"text": whisper})
    (extracted,) = Extraction(study, recipes, chosen_models(study), lambda _: whisper).run([corpus])
    require_some_success([extracted])
    extracted.without_words().write(scratch / "visits")
    return Features(scratch / "visits")


def _study_for(about: dict[str, Any], params: Path | None, scratch: Path) -> Study:
    """The recipes pass through the settings' checks, so a model can name no file or download."""
    changes: dict[str, Any] = {"runtime.store": str(scratch / "store"), "runtime.scheduler": None}
    for recipe in filter(None, [*about["recipes"].values(), about["transcription"]]):
        if speech := recipe.get("speech"):
            changes["features.voice"] = {key: own for key, own in speech.items() if key != "sha256"}
        match recipe["extractor"]:
            case "face":
                changes["features.face.frames_per_second"] = recipe["frames_per_second"]
                changes.setdefault(
                    "features.appearance.frames_per_second", recipe["frames_per_second"]
                )
            case "appearance":
                changes["features.face.frames_per_second"] = recipe["tracking"]["frames_per_second"]
                keys = _APPEARANCE_KEYS + ["architecture"] * (recipe["architecture"] != "onnx")
                changes |= {f"features.appearance.{key}": recipe[key] for key in keys}
            case "text":
                changes["features.text.precision"] = recipe["precision"]
                changes["features.text.keep_tokens"] = recipe.get("keep_tokens", False)
            case "transcript":
                for name, pinned in WHISPERS.items():
                    if pinned.identity == recipe["weights"]:
                        changes["features.transcription.model"] = name
    given = load_params(params) if params else Params()
    chosen = Params(features=given.features, runtime=given.runtime)
    return Study((params or scratch / "none").absolute().parent, changed(chosen, changes))


def _is_table_of_visits(source: Source) -> bool:
    if source.suffix not in {".csv", ".tsv", ".xlsx", ".sav", ".zsav"} or is_openface(source):
        return False
    try:
        return bool(
            read_table(
                source, lambda names: "subject" in names, "one named subject", wanted=["subject"]
            )
        )
    except DamagedInputError:
        return False


def _one_visit(paths: list[Path], settings: CorpusSettings) -> Corpus:
    """Files with one stem are one recording, as are just a sound or video file and a transcript."""
    roles = {path: _role(loose_source(path, settings)) for path in paths}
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
    return Corpus("visits", settings, None, recordings, [], None)


def _role(source: Source) -> Role:
    try:
        return roles_of(source)[0]
    except DamagedInputError as error:
        raise EvimoodError(f"Cannot use {source}: {error}.") from None
