"""From a corpus's settings to its manifest, whatever its format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evimood.corpora import avec, cmdc, daic, eatd, modma
from evimood.corpora.errata import with_errata
from evimood.corpora.folders import natural
from evimood.corpora.leakage import refuse_leaks
from evimood.corpora.manifest import Corpus, Reading, Recording
from evimood.corpora.table import reader as table
from evimood.errors import DamagedInputError, EvimoodError, suggest
from evimood.runtime.digests import content_digests
from evimood.runtime.layout import Study
from evimood.settings.corpora import WHOLE_PICTURE, CorpusSettings, Format
from evimood.settings.scales import Scale, parse_scale


@dataclass(frozen=True)
class Layout:
    read: Callable[[Path, CorpusSettings, Scale | None], Reading]
    looks_like: str
    scales: tuple[str, ...] = ()  # those that it holds, the default first
    population: str | None = None
    advised: dict[str, Any] = field(default_factory=dict)  # what `evimood add` sets
    label_means: str | None = None  # if its labels do not come from its scores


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
}


def read_corpora(study: Study, names: Sequence[str] = ()) -> dict[str, Corpus]:
    """Every corpus of the study, or those named. Stops if a person could be on both sides."""
    known = study.params.corpora
    for name in set(names) - set(known):
        raise EvimoodError(f"params.yaml has no corpus '{name}'. {suggest(name, known)}")
    corpora = {
        name: read_corpus(name, known[name], study.resolve(known[name].path))
        for name in names or known
    }
    for corpus in corpora.values():
        _refuse_collision(study, corpus)
    groups = {key: [n for n in own if n in corpora] for key, own in study.params.kept_apart.items()}
    refuse_leaks(corpora, groups, study.store.digest_memo)
    return corpora


def _refuse_collision(study: Study, corpus: Corpus) -> None:
    """Raw files among a corpus's features would be read, and handed on, as features."""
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
                f"{min(paths)}. Mount their drive, or mend the paths: they start at the table."
            )
    return contents


def read_corpus(name: str, settings: CorpusSettings, path: Path) -> Corpus:
    layout = LAYOUTS[settings.format]
    if not path.exists():
        raise EvimoodError(
            f"corpora.{name}.path: there is no {path}. Mend the path, or mount its drive."
        )
    scale = _scale(name, settings, layout)
    try:
        reading = layout.read(path, settings, scale)
    except DamagedInputError as error:
        raise EvimoodError(f"Cannot use {error.source}: {error}.") from None
    if not any(recording.sources or recording.text for recording in reading.recordings):
        raise EvimoodError(
            f"corpora.{name}: {path} holds no recordings of format {settings.format}. "
            + " ".join([f"Expected {layout.looks_like}. Check the path.", *reading.notes])
        )
    recordings = [_finished(recording, settings, scale) for recording in reading.recordings]
    recordings.sort(key=lambda r: (natural(r.subject), natural(r.visit), natural(r.recording)))
    _require_filtered_tasks(name, settings, recordings)
    settings = settings.model_copy(
        update={"label_means": settings.label_means or layout.label_means}
    )
    return Corpus(name, settings, scale, recordings, reading.notes, layout.population)


def _scale(name: str, settings: CorpusSettings, layout: Layout) -> Scale | None:
    chosen = settings.scale or next(iter(layout.scales), None)
    if layout.scales and chosen not in layout.scales:
        raise EvimoodError(
            f"corpora.{name}.scale: {settings.format} has no {chosen} scores. "
            f"Choose from: {', '.join(layout.scales)}."
        )
    scale = parse_scale(chosen) if chosen else None
    if settings.cutoff is None:
        return scale
    if scale is None or not scale.low < settings.cutoff <= scale.high:
        raise EvimoodError(
            f"corpora.{name}.cutoff must lie within the corpus's scale. Mend either."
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
