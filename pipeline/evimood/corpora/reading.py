"""From a corpus's settings to its manifest, whatever its format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import JsonValue

from evimood.corpora import avec, cmdc, daic, eatd, mmpsy, modma, pdch
from evimood.corpora.corrected_turns import with_corrections
from evimood.corpora.covariates import carried_forward, chosen_covariates
from evimood.corpora.enrolment import enrolment_files
from evimood.corpora.errata import with_errata
from evimood.corpora.folders import natural
from evimood.corpora.leakage import refuse_leaks
from evimood.corpora.manifest import Corpus, Reading, Recording
from evimood.corpora.table import reader as table
from evimood.corpora.visit_order import with_visit_order
from evimood.errors import DamagedInputError, EvimoodError, suggest
from evimood.extractors.registry import KindInputs, Registry, built_in_inputs, require_known
from evimood.runtime.digests import content_digests
from evimood.runtime.files import exists
from evimood.runtime.layout import Study
from evimood.settings.corpora import WHOLE_PICTURE, CorpusSettings, Format
from evimood.settings.scales import Scale, parse_scale


@dataclass(frozen=True)
class Layout:
    read: Callable[[Path, CorpusSettings, Scale | None], Reading]
    looks_like: str
    scales: tuple[str, ...] = ()  # those that it holds, the default first
    population: str | None = None
    advised: dict[str, JsonValue] = field(default_factory=dict)  # what `evimood add` sets
    label_means: str | None = None  # if its labels do not come from its scores


def _read_published(path: Path, settings: CorpusSettings, scale: Scale | None) -> Reading:
    from evimood.corpora import published  # loads pyarrow

    return published.read(path, settings, scale)


_DIAGNOSIS = "a diagnosis of major depression"
LAYOUTS: dict[Format, Layout] = {
    "table": Layout(table.read, "a row for each recording below the header"),
    "daic-woz": Layout(daic.read_woz, "300_P.zip or 300_AUDIO.wav", ("phq8",), "daic"),
    "e-daic": Layout(daic.read_extended, "300_P.tar.gz or 300_AUDIO.wav", ("phq8",), "daic"),
    "avec2013": Layout(avec.read, "203_1_cut_combined.mp4", ("bdi2",), "avec"),
    "avec2014": Layout(
        avec.read,
        "203_1_Freeform_video.mp4",
        ("bdi2",),
        "avec",
        {"filters": {"text": {"tasks": ["freeform"]}}},
    ),
    "cmdc": Layout(
        cmdc.read, "HC01/Q1.wav", ("phq9", "phq8", "hamd17"), "cmdc", label_means=_DIAGNOSIS
    ),
    "eatd": Layout(eatd.read, "t_1/positive.wav", ("sds",), "eatd"),
    "modma": Layout(
        modma.read,
        "02010001/01.wav",
        ("phq9",),
        "modma",
        {
            "transcribe": True,
            "language": "zh",
            "filters": {"text": {"tasks": ["interview", "picture"]}},
        },
        label_means=_DIAGNOSIS,
    ),
    "mmpsy": Layout(mmpsy.read, "wav_select.json", ("phq9",), "mmpsy"),
    "pdch": Layout(
        pdch.read,
        "wav_data/001A/0_correction_timestamp_emotion.txt",
        ("hamd17",),
        "pdch",
        {"cutoff": 17},  # all are patients, and nearly all reach the usual 8
    ),
    "features": Layout(_read_published, "manifest.parquet beside a folder for each kind"),
}


def read_corpora(study: Study, names: Sequence[str] = ()) -> dict[str, Corpus]:
    """Every corpus of the study, or those named. Stops if a person could be on both sides."""
    known = study.params.corpora
    for name in set(names) - set(known):
        raise EvimoodError(f"params.yaml has no corpus '{name}'. {suggest(name, known)}")
    registry = Registry(study)
    corpora = {name: _corpus_of(study, name, registry) for name in names or known}
    for corpus in corpora.values():
        _refuse_collision(study, corpus)
    _require_known_modalities(study, corpora, registry)
    groups = {
        key: [name for name in group if name in corpora]
        for key, group in study.params.kept_apart.items()
    }
    refuse_leaks(corpora, groups, study.store.digest_memo)
    return corpora


def _corpus_of(study: Study, name: str, registry: Registry) -> Corpus:
    settings = study.params.corpora[name]
    corpus = read_corpus(name, settings, study.resolve(settings.path), registry)
    if path := settings.interviewer_voice:
        files = enrolment_files(study.resolve(path), f"corpora.{name}.interviewer_voice")
        corpus = replace(corpus, enrolment=files)
    return with_corrections(study, corpus)


def _require_known_modalities(study: Study, corpora: dict[str, Corpus], registry: Registry) -> None:
    """A published folder brings its own kinds, so all of those must have been read."""
    unread = (settings for name, settings in study.params.corpora.items() if name not in corpora)
    if all(settings.format != "features" for settings in unread):
        published = [kind for c in corpora.values() if c.published for kind in c.published.kinds]
        for key, kinds in study.params.named_modalities.items():
            require_known(key, kinds, dict.fromkeys([*registry.kinds, *published]))


def _refuse_collision(study: Study, corpus: Corpus) -> None:
    """Raw files among a corpus's features would be read, and handed on, as features."""
    folder = corpus.published and corpus.published.folder.resolve()
    if folder and folder.is_relative_to(study.features.resolve()):
        raise EvimoodError(
            f"corpora.{corpus.name}: {folder} is inside this study's features/, where Evimood "
            "writes and removes files. Move it to another folder, such as data/."
        )
    raw = {study.resolve(corpus.settings.path), *{path.parent for path in corpus.paths}}
    outputs = {(study.features / name).resolve() for name in study.params.corpora}
    for path in sorted(raw):
        if inside := outputs & {(real := path.resolve()), *real.parents}:
            raise EvimoodError(
                f"corpora.{corpus.name}: {path} is where Evimood writes the features of "
                f"{inside.pop().name}. Move the raw files to another folder, such as data/."
            )


def require_readable(corpus: Corpus, memo: Path) -> dict[Path, str | OSError]:
    """The digest of each file. A corpus on an unmounted drive must not pass for an empty one."""
    contents = content_digests(corpus.paths, memo)
    media = {source.path for recording in corpus.recordings for source in recording.media}
    for paths in media, corpus.paths:
        if paths and not any(isinstance(contents[path], str) for path in paths):
            raise EvimoodError(
                f"corpora.{corpus.name}: none of its {len(paths)} files can be read, such as "
                f"{min(paths)}. Mount their drive, or correct the paths: they start at the table."
            )
    return contents


def read_corpus(
    name: str, settings: CorpusSettings, path: Path, registry: Registry | None = None
) -> Corpus:
    """With no `registry`, it has the built-in kinds only."""
    layout = LAYOUTS[settings.format]
    if not exists(path):
        raise EvimoodError(
            f"corpora.{name}.path: there is no {path}. Correct the path, or mount its drive."
        )
    scale = None if settings.format == "features" else _scale(name, settings, layout)
    try:
        reading = layout.read(path, settings, scale)
    except DamagedInputError as error:
        raise EvimoodError(f"Cannot use {error.source}: {error}.") from None
    population, label_means = layout.population, layout.label_means
    if reading.published:
        about = reading.published.about
        scale, label_means = _with_cutoff(name, settings, about.scale), about.label_means
        population = next((v.population for k, v in LAYOUTS.items() if k == about.format), None)
    elif not any(recording.sources or recording.text for recording in reading.recordings):
        raise EvimoodError(
            f"corpora.{name}: {path} holds no recordings of format {settings.format}. "
            + " ".join([f"Expected {layout.looks_like}. Check the path.", *reading.notes])
        )
    recordings = [_finished(recording, settings, scale) for recording in reading.recordings]
    if settings.visit_order or not (reading.published and reading.published.about.is_ordered):
        recordings = with_visit_order(name, settings, recordings, reading.notes)
    recordings = carried_forward(name, settings, recordings)
    if reading.published and settings.covariates is None:
        settings = settings.model_copy(update={"covariates": reading.published.about.covariates})
    recordings.sort(key=lambda r: (natural(r.subject), natural(r.visit), natural(r.recording)))
    _require_filtered_tasks(name, settings, recordings)
    settings = settings.model_copy(update={"label_means": settings.label_means or label_means})
    inputs = _asked_inputs(name, settings, reading, registry)
    return Corpus(
        *(name, settings, scale, recordings, reading.notes, population, inputs, reading.published),
        covariates=chosen_covariates(name, settings, recordings),
    )


def _asked_inputs(
    name: str, settings: CorpusSettings, reading: Reading, registry: Registry | None
) -> KindInputs:
    """A plugin that the corpus does not ask for is never looked at."""
    registered = registry.kinds if registry else list(built_in_inputs())
    known = reading.published.kinds if reading.published else registered
    asked = known if settings.kinds == "all" else settings.kinds
    require_known(f"corpora.{name}.kinds", asked, known)
    require_known(f"corpora.{name}.filters", settings.filters, known)
    if reading.published:
        return {}
    return registry.inputs(asked) if registry else built_in_inputs()


def _scale(name: str, settings: CorpusSettings, layout: Layout) -> Scale | None:
    chosen = settings.scale or next(iter(layout.scales), None)
    if layout.scales and chosen not in layout.scales:
        raise EvimoodError(
            f"corpora.{name}.scale: {settings.format} has no {chosen} scores. "
            f"Choose from: {', '.join(layout.scales)}."
        )
    return _with_cutoff(name, settings, parse_scale(chosen) if chosen else None)


def _with_cutoff(name: str, settings: CorpusSettings, scale: Scale | None) -> Scale | None:
    if settings.cutoff is None:
        return scale
    if scale is None or not scale.low < settings.cutoff <= scale.high:
        raise EvimoodError(
            f"corpora.{name}.cutoff must lie within the corpus's scale. Correct either."
        )
    return replace(scale, cutoff=settings.cutoff)


def _finished(recording: Recording, settings: CorpusSettings, scale: Scale | None) -> Recording:
    cutoff = scale.cutoff if scale else None
    if recording.label is None and recording.score is not None and cutoff is not None:
        recording = replace(recording, label=int(recording.score >= cutoff))
    if recording.face_area == WHOLE_PICTURE != settings.face_region:
        recording = replace(recording, face_area=settings.face_region)
    if settings.split == "none":
        recording = replace(recording, split=None)
    return with_errata(recording, settings.format)


def _require_filtered_tasks(
    name: str, settings: CorpusSettings, recordings: list[Recording]
) -> None:
    """A misspelt task would filter out everything."""
    present = sorted({recording.task.casefold() for recording in recordings if recording.task})
    for kind, chosen in settings.filters.items():
        if chosen.tasks and not any(map(chosen.keeps_task, present)):
            raise EvimoodError(
                f"corpora.{name}.filters.{kind}.tasks: no recording has the task "
                f"'{chosen.tasks[0]}'. {suggest(chosen.tasks[0], present)}"
            )
