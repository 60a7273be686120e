"""Which sound is the participant's, and at what level it is heard."""

import av
import numpy as np
import pytest

from evimood.errors import DamagedInputError
from evimood.media.audio import RATE, open_sound
from evimood.media.sources import Source
from support.extracting import rows_of
from support.media import silence, speech, write_wav

SPANS = ((3.0, 5.5),)


def test_one_of_several_tracks_must_be_named(tmp_path):
    source = Source(tmp_path / "a.mkv")
    with av.open(str(source.path), "w") as container:
        streams = [container.add_stream("pcm_f32le", RATE, layout="mono") for _ in range(2)]
        for number, stream in enumerate(streams, 1):
            frame = av.AudioFrame.from_ndarray(speech(number)[None, :RATE], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux(stream.encode(frame))
    for track, cause in (None, "2 sound tracks.*--track"), (3, "no track 3"):
        with pytest.raises(DamagedInputError, match=cause), open_sound(source, track=track):
            pass
    with open_sound(source, track=2) as sound:
        np.testing.assert_array_equal(sound[:], speech(2)[:RATE])


@pytest.mark.parametrize("has_two_microphones", [False, True])
def test_a_quiet_participant_is_heard_as_well_as_when_alone(tmp_path, has_two_microphones):
    interviewer = np.r_[speech(1)[:40_000], silence(3)]
    participant = np.r_[silence(3), 0.01 * speech(2)[:40_000]]
    both = np.c_[interviewer, participant] if has_two_microphones else interviewer + participant
    together, alone = (
        rows_of("voice", write_wav(tmp_path / "a.wav", sound, subtype="FLOAT"), spans=SPANS)
        for sound in (both, participant)
    )
    assert len(together) == pytest.approx(len(alone), rel=0.1)
    pitches = [rows.filter(like="F0").iloc[:, 0] for rows in (together, alone)]
    assert (pitches[0] > 0).sum() == pytest.approx((pitches[1] > 0).sum(), rel=0.1)
    assert (pitches[1] > 0).sum() > 50
