"""The commands that use a trained model."""

import json
from dataclasses import asdict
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
Model = Annotated[Path, typer.Argument(help="A folder such as models/severity/NAME/model.")]


@commands.command()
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
    diarize: Diarize = False,
    interviewer_voice: InterviewerVoice = None,
    params: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A params.yaml for the runtime and your own weights."),
    ] = None,
) -> None:
    """Estimate one visit from its files, or many from a table. This is not a diagnosis."""
    predictions = evimood.predict(
        *(model, files, speaker, channel, face_region, participant_only, params, track, encoding),
        diarize=diarize,
        interviewer_voice=interviewer_voice,
    )
    for prediction in predictions:
        print(json.dumps(asdict(prediction)) if as_json else prediction.lines())
    if not as_json:
        print(predictions[0].notice)


@commands.command()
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


@commands.command()
def learn(
    model: Model,
    corpus: str,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the model.")],
) -> None:
    """Continue a sequential model on one more corpus of this study."""
    print(evimood.learn(model, corpus, out))
