import numpy as np
import pytest

from evimood.extractors.face.covers import lasting_covers
from support.extracting import rows_of, run_on
from support.media import demo_video, masked, pictures, with_lenses, write_video

MOUTH, EYES = ["AU12_r", "AU12_c", "AU25_r", "AU26_r"], ["gaze_0_x", "gaze_angle_y", "AU45_r"]


@pytest.mark.parametrize(
    ("cover", "part", "hidden", "seen"),
    [
        (masked, "mouth", MOUTH, EYES),
        (lambda picture: masked(picture, (205, 165, 140)), "mouth", MOUTH, EYES),
        (with_lenses, "eyes", EYES, MOUTH),
    ],
    ids=["blue mask", "skin-coloured mask", "sunglasses"],
)
def test_hidden_parts_are_null_and_reported(tmp_path, cover, part, hidden, seen):
    path = write_video(tmp_path / "a.mkv", [cover(picture) for picture in pictures()[:10]])
    rows, outcome = run_on("face", path)
    assert rows[hidden].isna().all(axis=None)
    assert rows[[*seen, "pose_Rx"]].notna().all(axis=None)
    assert outcome.reason.startswith(f"the {part} could not be seen in 100%")


def test_values_come_back_when_the_mask_comes_off(tmp_path):
    frames = [*map(masked, pictures()[:15]), *pictures()[15:30]]
    rows = rows_of("face", write_video(tmp_path / "a.mkv", frames, np.arange(30)))
    assert rows.success.all()
    assert rows.AU12_r[:15].isna().all()
    assert rows.AU12_r[18:].notna().all()


def test_a_bare_face_has_every_computed_column():
    rows, outcome = run_on("face", demo_video())
    assert outcome.reason is None
    assert rows.notna().all().sum() == 3 + 14 + 15 + 7  # the first three, pose and gaze, _r and _c


def test_a_passing_hand_is_no_cover():
    checks = {n / 2: {"mouth": 1 if 10 <= n < 13 else -1, "eyes": -1} for n in range(30)}
    assert lasting_covers(checks) == {}
