"""Features of loose files, with no study."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evimood.corpora.problems import Problem
from evimood.errors import DamagedInputError, EvimoodError
from evimood.extractors.datasets import write_with_ids
from evimood.extractors.entries import Outcome, Status
from evimood.extractors.loose_files import Files, distinct_paths, roles_of
from evimood.extractors.recipes import chosen_models, feature_recipes
from evimood.extractors.requests import Input, Request, Requester
from evimood.extractors.running import Planned, Result, fulfil, tally
from evimood.media.participant import Dialogue, Selection
from evimood.media.sources import Source
from evimood.media.transcripts import TRANSCRIPT_SUFFIXES
from evimood.runtime.digests import content_digests
from evimood.runtime.files import replacing_file
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.runtime.store import Store
from evimood.settings.base import KINDS, Kind, known_kinds
from evimood.settings.corpora import Area, area_option
from evimood.settings.params import Params, load_params


@dataclass(frozen=True)
class Extracted:
    """What became of one kind of one file."""

    file: Path
    kind: Kind
    status: Status
    reason: str | None
    output: Path | None


def extract(
    files: Files,
    out: str | Path,
    kinds: Sequence[str] = KINDS,
    speaker: str | None = None,
    channel: int | None = None,
    face_region: object = None,
    params: str | Path | None = None,
) -> list[Extracted]:
    """Writes `out/<stem>.<kind>.parquet` for each of `kinds` that each file can give.

    All speech in a sound file is used, unless `channel` picks the participant's. `speaker` names
    the participant in a transcript, and `face_region` says where they are in a video. `params` is
    a params.yaml to take the `features` and `runtime` settings from. A damaged file is reported,
    and the rest go on.
    """
    paths = distinct_paths(files)
    wanted = known_kinds(kinds)
    selection = Selection(speakers=(speaker,) if speaker else (), channel=channel)
    # Kept only until the outputs are written, so that an interrupted run resumes.
    store = Store(Path(out).absolute() / ".unfinished")
    study = Study(
        Path(params or "").absolute().parent, load_params(Path(params)) if params else Params()
    )
    requester = Requester(store, content_digests(paths), chosen_models(study))
    recipes, area = feature_recipes(study), area_option(face_region)
    plans: dict[Path, tuple[Path, Kind, Planned]] = {}
    for path in paths:
        for kind, offer in _wanted_offers(Source(path), wanted, selection, area):
            planned = (
                offer
                if isinstance(offer, Problem)
                else requester.request(recipes[offer[0]], offer[1])
            )
            output = Path(out) / f"{path.stem}.{kind}.parquet"
            if output in plans:
                raise EvimoodError(
                    f"{plans[output][0]} and {path} would both be written to {output}. "
                    "Rename one, or extract them to different folders."
                )
            plans[output] = (path, kind, planned)

    current = {output: _current(output, plan[2]) for output, plan in plans.items()}
    pending = [plan[2] for output, plan in plans.items() if not current[output]]
    fulfilled = fulfil("Extracting", pending, study.params.runtime, study.weights)
    results = {output: current[output] or fulfilled[plan[2]] for output, plan in plans.items()}
    report = [_deliver(output, *plans[output][:2], results[output]) for output in plans]
    shutil.rmtree(store.root, ignore_errors=True)
    print(tally(results.values()))
    return report


def _wanted_offers(
    source: Source, wanted: list[Kind], selection: Selection, area: Area
) -> Iterator[tuple[Kind, tuple[str, Input] | Problem]]:
    try:
        offers = _offers(source, selection, area)
    except (DamagedInputError, OSError) as error:
        is_text = source.suffix in TRANSCRIPT_SUFFIXES and "text" in wanted
        yield "text" if is_text else wanted[0], Problem.of(error)
        return
    if not offers.keys() & set(wanted):
        say(f"{source.name} gives {' and '.join(offers)}, which was not asked for")
    for kind in wanted:
        if kind in offers:
            yield kind, offers[kind]
        elif kind == "voice" and "appearance" in offers:
            say(f"{source.name} (voice): no sound track")


def _offers(source: Source, selection: Selection, area: Area) -> dict[Kind, tuple[str, Input]]:
    """The kinds that the file can give, each with its extractor and input."""
    roles = roles_of(source)
    offers: dict[Kind, tuple[str, Input]] = {}
    if "openface" in roles:
        offers["face"] = ("openface", Input((source,)))
    if "transcript" in roles:
        offers["text"] = ("text", Input.of_turns(Dialogue(source, selection).turns()))
    if "audio" in roles:
        offers["voice"] = ("voice", Input((source,), selection.channel))
    if "video" in roles:
        video = Input((source,), area=area)
        offers |= {"face": ("face", video), "appearance": ("appearance", video)}
    return offers


def _current(output: Path, planned: Planned) -> Result | None:
    """An earlier run's output, if it was made from the same content and recipe."""
    try:
        metadata = pq.read_schema(output).metadata or {}
    except (OSError, pa.ArrowInvalid):
        return None
    if isinstance(planned, Request) and metadata.get(b"evimood.key") == planned.key.encode():
        return Result(Outcome(**json.loads(metadata[b"evimood.outcome"])), output)
    return None


def _deliver(output: Path, file: Path, kind: Kind, result: Result) -> Extracted:
    outcome = result.outcome
    if result.entry and result.entry != output and outcome.rows:
        metadata = {"evimood.key": result.entry.stem, "evimood.outcome": json.dumps(vars(outcome))}
        with replacing_file(output) as draft:
            write_with_ids([(file.stem, result.entry)], draft, metadata)
    elif outcome.status == "empty" and not outcome.rows:
        output.unlink(missing_ok=True)  # it would describe the file's earlier content
    if outcome.status == "failed":
        say(f"Failed ({kind}): {outcome.reason}.")
    elif outcome.reason:
        say(f"{file.name} ({kind}): {outcome.reason}")
    return Extracted(file, kind, outcome.status, outcome.reason, output if outcome.rows else None)
