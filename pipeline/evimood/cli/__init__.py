"""The command line. Each command imports what it needs when it runs, so that help is quick."""

import gc
import io
import json
import signal
import sys
from dataclasses import asdict
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

import evimood
from evimood.errors import EvimoodError

app = typer.Typer(
    help="From recorded interviews to features, models and reports. For research, not diagnosis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # it would print variables, and they can hold transcripts
    rich_markup_mode=None,
)

Model = Annotated[Path, typer.Argument(help="A folder such as models/severity/NAME/model.")]
ParticipantOnly = Annotated[
    bool, typer.Option("--participant-only", help="No one else speaks in the files.")
]
Speaker = Annotated[str | None, typer.Option(help="The participant's name in the transcripts.")]
Channel = Annotated[int | None, typer.Option(min=1, help="The participant's channel, from 1.")]
Track = Annotated[int | None, typer.Option(min=1, help="The sound track to use, from 1.")]
Encoding = Annotated[str | None, typer.Option(help="Of text that is not UTF-8, such as cp1252.")]
FaceRegion = Annotated[
    str | None,
    typer.Option(help="Where the participant is: left, right, top, bottom, or '0.5 0 1 0.5'."),
]


class Stage(StrEnum):
    SCAN = "scan"
    EXTRACT = "extract"
    SEVERITY = "severity"
    SEQUENTIAL = "sequential"
    REPORT = "report"


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    demo: Annotated[bool, typer.Option("--demo", help="Add the synthetic corpora.")] = False,
) -> None:
    """Make a new study."""
    root = evimood.init(folder, demo)
    steps = "`dvc repro`" if demo else "`evimood add NAME PATH --format F`, then `dvc repro`"
    print(f"Made a study in {root}. Go there and run {steps}.")


@app.command()
def add(
    name: str,
    path: Path,
    corpus_format: Annotated[
        str,
        typer.Option(
            "--format", help="table, daic-woz, e-daic, avec2013, avec2014, cmdc, eatd or modma."
        ),
    ],
    scale: Annotated[
        str | None, typer.Option(help="phq8, phq9, bdi2, sds, hamd17, or a range such as 0-100.")
    ] = None,
    participant_only: ParticipantOnly = False,
    speaker: Speaker = None,
    channel: Channel = None,
    track: Track = None,
    encoding: Encoding = None,
    face_region: FaceRegion = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Any other key, as in columns.subject=record_id."
        ),
    ] = None,
) -> None:
    """Add a corpus to this study, and to each experiment that it can serve."""
    given = {
        "scale": scale,
        "participant_only": participant_only,
        "speaker": speaker,
        "channel": channel,
        "track": track,
        "encoding": encoding,
        "face_region": face_region,
    }
    settings = {key: value for key, value in given.items() if value} | _nested(assignments or [])
    print("\n".join(evimood.add(name, path, corpus_format, **settings)))


@app.command()
def check(
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the manifest as JSON Lines.")
    ] = False,
) -> None:
    """Read this study's corpora, and say what is there and what is wrong."""
    for findings in evimood.check():
        print(findings, file=sys.stderr if as_json else sys.stdout)
        for row in findings.manifest if as_json else ():
            print(json.dumps(row))


@app.command()
def extract(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets <stem>.<kind>.parquet.")],
    kinds: Annotated[str, typer.Option(help="Separated by commas.")] = "voice,face,appearance,text",
    speaker: Speaker = None,
    participant_only: ParticipantOnly = False,
    channel: Channel = None,
    track: Track = None,
    encoding: Encoding = None,
    face_region: FaceRegion = None,
    params: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A params.yaml to take settings from.")
    ] = None,
) -> None:
    """Extract features from audio, video, transcripts or OpenFace files, with no study."""
    results = evimood.extract(
        files,
        out,
        kinds.split(","),
        speaker,
        channel,
        face_region,
        params,
        participant_only,
        track,
        encoding,
    )
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)


@app.command()
def preview(
    video: Path,
    out: Annotated[Path, typer.Option(metavar="FILE", help="An .mp4, .mov or .mkv to write.")],
    face_region: FaceRegion = None,
) -> None:
    """Draw the tracked landmarks, head axes and gaze on a copy of a video."""
    print(evimood.preview(video, out, face_region))


@app.command()
def predict(
    model: Model,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON a visit.")] = False,
    speaker: Speaker = None,
    channel: Channel = None,
    track: Track = None,
    encoding: Encoding = None,
    face_region: FaceRegion = None,
    participant_only: ParticipantOnly = False,
    params: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A params.yaml for the runtime and your own weights."),
    ] = None,
) -> None:
    """Estimate one visit from its files, or many from a table. This is not a diagnosis."""
    found = evimood.predict(
        model, files, speaker, channel, face_region, participant_only, params, track, encoding
    )
    for prediction in found:
        print(json.dumps(asdict(prediction)) if as_json else prediction.lines())
    if not as_json:
        print(found[0].notice)


@app.command()
def evaluate(
    model: Model,
    corpus: str,
    recalibrate: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save a copy whose intervals come from this corpus."),
    ] = None,
) -> None:
    """Test a model from elsewhere on a corpus of this study."""
    print(evimood.evaluate(model, corpus, recalibrate=recalibrate))


@app.command()
def learn(
    model: Model,
    corpus: str,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the model.")],
) -> None:
    """Continue a sequential model on one more corpus of this study."""
    print(evimood.learn(model, corpus, out))


@app.command()
def serve(port: Annotated[int, typer.Option(min=1, max=65535)] = 4200) -> None:
    """Start Prefect on loopback, and serve extract-features/local and run-study/local."""
    evimood.serve(port=port)


@app.command()
def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
) -> None:
    """Free the store's files that no study uses."""
    print(evimood.clean(dry_run=dry_run))


@app.command(hidden=True)
def stage(name: Stage) -> None:
    """Run one stage of dvc.yaml."""
    from evimood.runtime.layout import Study

    study = Study.open()
    import_module(f"evimood.stages.{name}").run(study)


def _nested(assignments: list[str]) -> dict[str, Any]:
    from ruamel.yaml import YAML, YAMLError

    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        *parents, last = key.split(".")
        if not equals or key in {"name", "path", "format", "study"}:
            raise EvimoodError(f"--set {assignment}: write KEY=VALUE, as in cutoff=10.")
        section = settings
        for parent in parents:
            section = section.setdefault(parent, {})
        try:
            is_text = parents in (["files"], ["columns"])  # {subject}.wav is not YAML
            section[last] = text if is_text else YAML(typ="safe", pure=True).load(text)
        except YAMLError:
            raise EvimoodError(f"--set {assignment}: the value is not YAML. Quote it.") from None
    return settings


def main() -> None:
    gc.set_threshold(10_000)  # as in the workers, for quicker imports
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # ids may not fit the console's encoding
    # Ending by an exception removes drafts and temporary files, which can hold people's words.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except EvimoodError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}. Mend that, then run the command again.")
