import av
import numpy as np
import pytest

import evimood
from evimood.errors import EvimoodError
from evimood.settings.corpora import parse_area
from support.extracting import rows_of, run_on
from support.media import demo_video, pictures, shot, side_by_side, write_video
from support.studies import command, write

PARTICIPANT, OTHER = 1, 9


def test_a_call_that_cuts_between_speakers_keeps_one_person(tmp_path):
    turns = [(OTHER, 8), (PARTICIPANT, 15), (OTHER, 6), (PARTICIPANT, 10)]
    path = write_video(tmp_path / "a.mkv", [frame for turn in turns for frame in shot(*turn)])
    expected = [int(person == PARTICIPANT) for person, frames in turns for _ in range(frames)]
    rows, outcome = run_on("face", path)
    assert rows.success.tolist() == expected
    assert "more than one person" in outcome.reason
    assert all(expected[round(time * 10)] for time in rows_of("appearance", path).time)


def test_a_bystander_does_not_stand_in_while_the_participant_is_away(tmp_path):
    there = shot(PARTICIPANT, 30, x=-150, scale=1.5)
    left = [*there[:20], *[np.full_like(there[0], 128)] * 10, *there]
    rows = rows_of(
        "face", write_video(tmp_path / "a.mkv", side_by_side(left, shot(OTHER, 60, x=150)))
    )
    assert (rows.pose_Tx.dropna() < 0).all()
    assert rows.success[:20].all()
    assert rows.success[20:30].sum() == 0
    assert rows.success[40:].all()


@pytest.mark.parametrize(("region", "side"), [("left", -1), ("0.5, 0, 1, 1", 1)])
def test_a_named_region_picks_the_person(tmp_path, region, side):
    frames = side_by_side(shot(PARTICIPANT, 3, x=-150), shot(OTHER, 3, x=150, scale=1.5))
    rows, outcome = run_on("face", write_video(tmp_path / "a.mkv", frames), area=parse_area(region))
    assert np.sign(rows.pose_Tx).tolist() == [side] * 3
    assert outcome.reason is None


def test_a_change_of_light_is_not_a_new_person(tmp_path):
    frames = shot(PARTICIPANT, 20)
    dimmed = [(frame * [0.5, 0.5, 0.65]).astype(np.uint8) for frame in frames[10:]]
    assert rows_of("face", write_video(tmp_path / "a.mkv", frames[:10] + dimmed)).success.all()


def test_a_distant_face_is_found(tmp_path):
    frames = shot(PARTICIPANT, 3, x=500, y=-200, scale=0.4, size=(1920, 1080))  # 36 pixels wide
    assert rows_of("face", write_video(tmp_path / "a.mkv", frames)).success.all()


def test_preview_draws_on_the_face_and_never_overwrites_the_video(tmp_path):
    said = command(tmp_path, "evimood", "preview", demo_video(), "--out", "seen.mp4")
    assert f"in {len(pictures())} of {len(pictures())} frames" in said
    with av.open(str(tmp_path / "seen.mp4")) as container:
        drawn = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    change = np.abs(np.array(drawn, float) - pictures())
    assert change[:, 60:140, 60:130].mean() > 4 * change[:, :20, :20].mean()
    with pytest.raises(EvimoodError, match="name another file"):
        evimood.preview(tmp_path / "seen.mp4", tmp_path / "seen.mp4")


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_preview_replaces_an_earlier_preview(tmp_path, suffix):
    out = tmp_path / f"seen.{suffix}"
    for frames in 2, 3:
        evimood.preview(write_video(tmp_path / "a.mkv", pictures()[:frames]), out)
    with av.open(str(out)) as container:
        assert len(list(container.decode(video=0))) == 3


@pytest.mark.parametrize(
    "content", [demo_video(2).read_bytes(), b"notes", b""], ids=["video", "text", "empty"]
)
def test_preview_refuses_any_other_file_before_reading_the_video(tmp_path, content):
    out = write(tmp_path / "b.mp4", content)
    with pytest.raises(EvimoodError, match="not a preview that Evimood wrote"):
        evimood.preview(write(tmp_path / "damaged.mp4", "not a video"), out)
    assert out.read_bytes() == content
