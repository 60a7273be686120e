"""The commands that work on loose files, with no study."""

from functools import partial
from pathlib import Path
from typing import Annotated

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

commands = typer.Typer()


@commands.command()
def extract(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets <stem>.<kind>.parquet.")],
    kinds: Annotated[str | None, typer.Option(help="Separated by commas. By default, all.")] = None,
    speaker: Speaker = None,
    participant_only: ParticipantOnly = False,
    diarize: Diarize = False,
    interviewer_voice: InterviewerVoice = None,
    channel: Channel = None,
    track: Track = None,
    encoding: Encoding = None,
    face_region: FaceRegion = None,
    params: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A params.yaml to take settings from.")
    ] = None,
) -> None:
    """Extract features from audio, video, transcripts or OpenFace files, with no study."""
    extract_files = partial(evimood.extract, kinds=kinds.split(",")) if kinds else evimood.extract
    results = extract_files(
        files,
        out,
        speaker=speaker,
        channel=channel,
        face_region=face_region,
        params=params,
        participant_only=participant_only,
        track=track,
        encoding=encoding,
        diarize=diarize,
        interviewer_voice=interviewer_voice,
    )
    if any(result.status == "failed" for result in results):
        raise typer.Exit(1)


@commands.command()
def preview(
    video: Path,
    out: Annotated[Path, typer.Option(metavar="FILE", help="An .mp4, .mov or .mkv to write.")],
    face_region: FaceRegion = None,
) -> None:
    """Draw the tracked landmarks, head axes and gaze on a copy of a video."""
    print(evimood.preview(video, out, face_region))
