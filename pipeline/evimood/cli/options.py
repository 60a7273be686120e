"""The options that say who the participant is, which several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ParticipantOnly = Annotated[
    bool, typer.Option("--participant-only", help="No one else speaks in the files.")
]
Diarize = Annotated[
    bool, typer.Option("--diarize", help="Find who speaks when, as with one microphone.")
]
InterviewerVoice = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A sound file of each interviewer: one, or a folder."),
]
Speaker = Annotated[str | None, typer.Option(help="The participant's name in the transcripts.")]
Channel = Annotated[int | None, typer.Option(min=1, help="The participant's channel, from 1.")]
Track = Annotated[int | None, typer.Option(min=1, help="The sound track to use, from 1.")]
Encoding = Annotated[str | None, typer.Option(help="Of text that is not UTF-8, such as cp1252.")]
FaceRegion = Annotated[
    str | None,
    typer.Option(help="Where the participant is: left, right, top, bottom, or '0.5 0 1 0.5'."),
]
