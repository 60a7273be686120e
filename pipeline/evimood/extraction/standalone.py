"""Features of loose files, with no study."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from evimood.corpora.manifest import Recording
from evimood.corpora.problems import Problem
from evimood.corpora.speech import Speech, read_speech
from evimood.errors import DamagedInputError, EvimoodError
from evimood.extraction.caveats import with_caveats
from evimood.extraction.loose_files import (
    Files,
    Role,
    by_stem,
    distinct_paths,
    loose_recording,
    loose_settings,
    loose_source,
    roles_of,
    unpaired_turns,
)
from evimood.extraction.loose_outputs import Output
from evimood.extraction.running import Planned, Result, fulfil, tally
from evimood.extractors.entries import Outcome, Status
from evimood.extractors.recipes import chosen_models, feature_recipes
from evimood.extractors.requests import Input, Requester
from evimood.media.transcripts import TRANSCRIPT_SUFFIXES
from evimood.runtime.digests import content_digests
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.runtime.store import Store
from evimood.runtime.usage import is_in_use, using
from evimood.settings.base import KINDS, Kind, known_kinds
from evimood.settings.corpora import CorpusSettings, area_option
from evimood.settings.params import Params, load_params

_KINDS_OF: dict[Role, tuple[Kind, ...]] = {
    "audio": ("voice",),
    "video": ("face", "appearance"),
    "openface": ("face",),
    "transcript": ("text",),
    "turns": (),
}


@dataclass(frozen=True)
class Extracted:
    """What became of one kind of one file."""

    file: Path
    kind: Kind
    status: Status
    reason: str | None
    output: Path | None


@dataclass(frozen=True)
class _File:
    path: Path
    roles: list[Role] | Problem
    recording: Recording  # with the other files that belong to it
    speech: Speech


def extract(
    files: Files,
    out: str | Path,
    kinds: Sequence[str] = KINDS,
    speaker: str | None = None,
    channel: int | None = None,
    face_region: object = None,
    params: str | Path | None = None,
    participant_only: bool = False,
    track: int | None = None,
    encoding: str | None = None,
) -> list[Extracted]:
    """Writes `out/<stem>.<kind>.parquet` for each of `kinds` that each file can give.

    A sound file goes with the transcript or turns of the same stem, which select the speech of
    `speaker`. By itself it is taken as all the participant's, unless `channel` picks theirs.
    `participant_only` declares that no one else speaks. `face_region` says where the participant
    is in a video, `track` picks a sound track, and `encoding` is that of the transcripts.
    `params` is a params.yaml to take the `features` and `runtime` settings from. A damaged file
    is reported, and the rest go on.
    """
    paths = distinct_paths(files)
    settings = loose_settings(
        kinds=known_kinds(kinds),
        speaker=speaker,
        channel=channel,
        face_region=area_option(face_region),
        participant_only=participant_only,
        track=track,
        encoding=encoding,
    )
    study = Study(
        Path(params or "").absolute().parent, load_params(Path(params)) if params else Params()
    )
    # Kept only until the outputs are written, so that an interrupted run resumes.
    store = Store(Path(out).absolute() / ".unfinished")
    requester = Requester(store, content_digests(paths), chosen_models(study))
    recipes = feature_recipes(study)
    outputs = [
        (file, output)
        for file in _read(paths, settings)
        for output in _outputs(file, Path(out), settings, requester, recipes)
    ]
    _refuse_collisions([output for _, output in outputs])
    results = _fulfilled([output for _, output in outputs], study, store)
    report = [
        _reported(file, output, result)
        for (file, output), result in zip(outputs, results, strict=True)
    ]
    print(tally(results))
    return report


def _read(paths: list[Path], settings: CorpusSettings) -> Iterator[_File]:
    roles = {path: _roles(path, settings) for path in paths}
    sorts = {path: _sort(path, own) for path, own in roles.items()}
    sounds = [path for path in paths if sorts[path] in {"audio", "video"}]
    groups = list(by_stem(paths).values())
    if len(sounds) == 1 and len(groups) > 1 and len(set(sorts.values())) == len(paths):
        say(f"{', '.join(path.name for path in paths)} are taken as one recording")
        groups = [paths]
    wants_speech = "voice" in settings.kinds or "text" in settings.kinds
    for group in groups:
        files = _shared_files(group, sorts)
        if len(group) == 1 and sorts[group[0]] == "turns":
            raise unpaired_turns(group[0])
        # A sound file and its transcript are one recording, which is read once.
        name, speech_of = group[0].stem, cache(read_speech)
        for path in group:
            recording = loose_recording(name, name, files | {sorts[path]: path}, settings)
            speech = speech_of(recording) if wants_speech else Speech()
            yield _File(path, roles[path], recording, speech)


def _shared_files(group: list[Path], sorts: dict[Path, Role]) -> dict[Role, Path]:
    files: dict[Role, Path] = {}
    for path in group:
        if files.setdefault(sorts[path], path) != path and sorts[path] in {"transcript", "turns"}:
            raise EvimoodError(
                f"{files[sorts[path]]} and {path} would both be taken as the {sorts[path]} of one "
                "recording. Rename one, or extract them to different folders."
            )
    return files


def _roles(path: Path, settings: CorpusSettings) -> list[Role] | Problem:
    try:
        return roles_of(loose_source(path, settings))
    except (DamagedInputError, OSError) as error:
        return Problem.of(error)


def _sort(path: Path, roles: list[Role] | Problem) -> Role:
    if not isinstance(roles, Problem):
        return roles[0]
    return "transcript" if path.suffix.lower() in TRANSCRIPT_SUFFIXES else "audio"


def _outputs(
    file: _File, out: Path, settings: CorpusSettings, requester: Requester, recipes: dict
) -> Iterator[Output]:
    """Those that are planned, and any earlier one that the file can no longer give."""
    plan, content = dict(_plan(file, settings, requester, recipes)), requester.digests[file.path]
    lost = file.roles if isinstance(file.roles, Problem) else Outcome("empty", "no such track")
    for kind in settings.kinds:
        output = Output(out, file.path, content, kind, plan.get(kind, lost))
        if kind in plan or output.is_from_same_path():
            yield output


def _plan(
    file: _File, settings: CorpusSettings, requester: Requester, recipes: dict
) -> Iterator[tuple[Kind, Planned]]:
    if isinstance(file.roles, Problem):
        yield from ((kind, file.roles) for kind in _likely_kinds(file.path, settings.kinds))
        return
    gives = {kind: role for role in file.roles for kind in _KINDS_OF[role]}
    if gives and gives.keys().isdisjoint(settings.kinds):
        say(f"{file.path.name} gives {' and '.join(gives)}, which was not asked for")
    for kind in settings.kinds:
        if kind in gives:
            wanted = _input(file, gives[kind], settings)
            recipe = recipes["openface" if gives[kind] == "openface" else kind]
            yield kind, wanted if isinstance(wanted, Problem) else requester.request(recipe, wanted)
        elif kind == "voice" and "appearance" in gives:
            say(f"{file.path.name} (voice): no sound track")


def _input(file: _File, role: Role, settings: CorpusSettings) -> Input | Problem:
    source, spans, turns = loose_source(file.path, settings), file.speech.spans, file.speech.turns
    if role == "transcript":
        return turns if isinstance(turns, Problem) else Input.of_turns(turns or [])
    if role == "audio":
        selection = file.recording.selection
        return spans if isinstance(spans, Problem) else Input.of_sound(source, selection, spans)
    return Input((source,), area=settings.face_region)


def _likely_kinds(path: Path, wanted: Sequence[Kind]) -> list[Kind]:
    """Of a file that cannot be read."""
    is_text = path.suffix.lower() in TRANSCRIPT_SUFFIXES and "text" in wanted
    return ["text" if is_text else wanted[0]]


def _refuse_collisions(outputs: list[Output]) -> None:
    files: dict[str, Path] = {}
    for output in outputs:
        # Names that differ only in case are one file on Windows and macOS.
        if files.setdefault(output.path.name.casefold(), output.file) != output.file:
            raise EvimoodError(
                f"{files[output.path.name.casefold()]} and {output.file} would both be written to "
                f"{output.path}. Rename one, or extract them to different folders."
            )
        output.refuse_collision()


def _fulfilled(outputs: list[Output], study: Study, store: Store) -> list[Result]:
    """Calls on one folder share its store, and the last to finish empties it."""
    one_at_a_time = FileLock(user_cache_path("evimood", ensure_exists=True) / "extract.lock")
    current = [output.current() for output in outputs]
    pending = [output.planned for output, done in zip(outputs, current, strict=True) if not done]
    with ExitStack() as use:
        with one_at_a_time:
            use.enter_context(using(store))
        fulfilled = fulfil("Extracting", pending, study.params.runtime, study.weights)
        results = [done or fulfilled[o.planned] for o, done in zip(outputs, current, strict=True)]
        with one_at_a_time:
            try:
                for output, result in zip(outputs, results, strict=True):
                    output.deliver(result)
            finally:
                use.close()
            if not is_in_use(store):
                store.empty()
    return results


def _reported(file: _File, output: Output, result: Result) -> Extracted:
    outcome = with_caveats({output.kind: result}, file.recording, file.speech)[output.kind].outcome
    if outcome.status == "failed":
        name = "" if output.file.name in str(outcome.reason) else f"{output.file.name}: "
        say(f"Failed ({output.kind}): {name}{outcome.reason}.")
    elif outcome.reason:
        say(f"{output.file.name} ({output.kind}): {outcome.reason}")
    path = output.path if outcome.rows else None
    return Extracted(output.file, output.kind, outcome.status, outcome.reason, path)
