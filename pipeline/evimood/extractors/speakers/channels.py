"""The workers' task: when the participant speaks on their channel, and when others do on theirs."""

import numpy as np
import pyarrow as pa
from scipy.ndimage import uniform_filter1d

from evimood.extractors import reasons
from evimood.extractors.entries import remembering_damage, timed_schema, writing
from evimood.extractors.requests import Request
from evimood.extractors.speech_spans import speech_in
from evimood.media.audio import RATE, Sound, open_sound
from evimood.media.spans import Span, intersection, runs
from evimood.runtime.worker import Context

_SCHEMA = timed_schema(end=pa.float64(), is_participant=pa.bool_())
_FRAME_SECONDS, _SMOOTHED_FRAMES = 0.05, 7
_CROSSTALK_RATIO = 0.25  # a channel with less of the other's power holds only its echo


def find_turns(context: Context, requests: list[Request]) -> None:
    (request,) = requests
    wanted = request.input
    assert wanted.channel is not None
    with (
        remembering_damage(request),
        writing(request, _SCHEMA) as writer,
        open_sound(wanted.sources[0], track=wanted.track) as sound,
    ):
        if sound is None:
            return writer.finish(reasons.NO_SOUND_TRACK())
        sides, speech = sound.apart(wanted.channel), []
        for channels in sides:
            context.still_working()
            speech.append(speech_in(channels, request.extractor.speech))
        powers = list(map(_relative_power, sides, speech, strict=True))
        for side in 0, 1:
            is_direct = powers[side] > _CROSSTALK_RATIO * powers[1 - side]
            direct = [(a * _FRAME_SECONDS, b * _FRAME_SECONDS) for a, b in runs(is_direct)]
            spans = np.array(intersection(speech[side], direct)).reshape(-1, 2)
            is_participant = np.full(len(spans), side == 0)
            writer.add({"time": spans[:, 0], "end": spans[:, 1], "is_participant": is_participant})
        writer.finish(None if writer.rows else reasons.NO_SPEECH(), seconds=sound.seconds)


def _relative_power(sound: Sound, speech: list[Span]) -> np.ndarray:
    """Of each frame, against the channel's loud speech, since microphones differ in gain."""
    frames = sound.frames(round(_FRAME_SECONDS * RATE))
    power = uniform_filter1d(np.concatenate([f.var(axis=1) for f in frames]), _SMOOTHED_FRAMES)
    spoken = [power[int(a / _FRAME_SECONDS) : int(b / _FRAME_SECONDS) + 1] for a, b in speech]
    return power / (np.quantile(np.concatenate(spoken), 0.95) + 1e-12) if spoken else 0 * power
