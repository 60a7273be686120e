"""The commands that make, run and maintain a study."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import evimood
from evimood.cli.options import (
    Channel,
    Diarize,
    Encoding,
    FaceRegion,
    InterviewerVoice,
    ParticipantOnly,
    Speaker,
    Track,
)
from evimood.errors import EvimoodError

commands = typer.Typer()


class Stage(StrEnum):
    SCAN = "scan"
    EXTRACT = "extract"
    ASSOCIATIONS = "associations"
    SEVERITY = "severity"
    SEQUENTIAL = "sequential"
    REPORT = "report"


@commands.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    demo: Annotated[bool, typer.Option("--demo", help="Add the synthetic corpora.")] = False,
) -> None:
    """Make a new study."""
    root = evimood.init(folder, demo)
    steps = "`dvc repro`" if demo else "`evimood add NAME PATH --format F`, then `dvc repro`"
    print(f"Made a study in {root}. Go there and run {steps}.")


@commands.command()
def add(
    name: str,
    path: Path,
    corpus_format: Annotated[
        str,
        typer.Option(
            "--format",
            # Written out, since importing the settings would slow every command's start.
            help="One of table, daic-woz, e-daic, avec2013, avec2014, cmdc, eatd, modma, mmpsy, "
            "pdch, features.",
        ),
    ],
    scale: Annotated[
        str | None, typer.Option(help="phq8, phq9, bdi2, sds, hamd17, or a range such as 0-100.")
    ] = None,
    participant_only: ParticipantOnly = False,
    diarize: Diarize = False,
    interviewer_voice: InterviewerVoice = None,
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
    given: dict[str, Any] = {
        "scale": scale,
        "participant_only": participant_only,
        "diarize": diarize,
        "interviewer_voice": interviewer_voice,
        "speaker": speaker,
        "channel": channel,
        "track": track,
        "encoding": encoding,
        "face_region": face_region,
    }
    settings = {key: value for key, value in given.items() if value} | _nested(assignments or [])
    print("\n".join(evimood.add(name, path, corpus_format, **settings)))


@commands.command()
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


@commands.command()
def listen(
    corpus: str,
    recordings: Annotated[list[str] | None, typer.Argument(metavar="[RECORDING]...")] = None,
) -> None:
    """Write a page on which to hear what was kept of each recording, and what was not."""
    print(f"Open {evimood.listen(corpus, recordings or ())}")


@commands.command()
def settle(
    corpus: str,
    recording: str,
    speakers: Annotated[list[str], typer.Argument(metavar="SPEAKER...")],
) -> None:
    """Say which voice of a diarised recording is the participant's."""
    print(f"Wrote {evimood.settle(corpus, recording, speakers)}. Run `dvc repro` to use it.")


@commands.command()
def settings() -> None:
    """Print the settings in force, with defaults filled in and presets applied."""
    from evimood.study.inspecting import settings_in_force

    print(settings_in_force())


@commands.command()
def refresh() -> None:
    """Update this study's dvc.yaml after an upgrade, and its exports after a checkout."""
    from evimood.study import refreshing

    print("\n".join(refreshing.refresh()))


@commands.command()
def serve(port: Annotated[int, typer.Option(min=1, max=65535)] = 4200) -> None:
    """Start Prefect on loopback, and serve extract-features/local and run-study/local."""
    evimood.serve(port=port)


@commands.command()
def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
) -> None:
    """Free the store's files that no study uses, and earlier models and reports."""
    print(evimood.clean(dry_run=dry_run))


@commands.command(hidden=True)
def stage(name: Stage, corpora: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run one stage of dvc.yaml."""
    from evimood.runtime.layout import Study
    from evimood.stages import run_stage

    if corpora and name != Stage.EXTRACT:
        raise typer.BadParameter("Only the stage `extract` takes corpora.")
    run_stage(Study.open(), name, corpora or ())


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
