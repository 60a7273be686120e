"""On real recordings, which cannot be shipped. docs/development.md describes their folder."""

import numpy as np
import pandas as pd
import pytest

from evimood.media.sources import Source
from evimood.media.video import open_video
from support.extracting import rows_of, run_on
from support.media import write_video
from support.studies import corpus_at, write

# For each file: whether it has speech, and the bounds of the share of frames with a face.
AWKWARD = {
    "face-then-none.mov": ("no speech found", 0.3, 0.6),
    "mpeg1.mpg": (None, 1, 1),
    "no-face.mp4": ("no speech found", 0, 0),
    "openface-714-columns.mp4": ("no speech found", 1, 1),
    "openface-no-gaze.wmv": (None, 1, 1),
    "three-faces-no-sound.avi": ("no sound track", 0.95, 1),
    "vp6.flv": (None, 1, 1),
}


def frames_of_clip(real_data, clip, rate=10):
    path = real_data / "first-impressions" / "videos" / f"clip{clip:02d}.mp4"
    with open_video(Source(path)) as video:
        return [picture for _, picture in video.frames(rate)]


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_files_give_features_or_the_right_reason(real_data, name):
    reason, lowest, highest = AWKWARD[name]
    assert run_on("voice", real_data / "media" / name)[1].reason == reason
    assert lowest <= run_on("face", real_data / "media" / name)[1].share_tracked <= highest


@pytest.mark.parametrize("name", sorted(AWKWARD.keys() - {"mpeg1.mpg"}))
def test_a_cut_copy_fails(real_data, tmp_path, name):
    whole = (real_data / "media" / name).read_bytes()
    assert run_on("voice", write(tmp_path / name, whole[: len(whole) // 2]))[1].status == "failed"


def test_the_nearest_of_three_people_is_kept_through_a_profile_view(real_data):
    rows = rows_of("face", real_data / "media" / "three-faces-no-sound.avi")
    assert rows.pose_Tz.max() < 1.6 * rows.pose_Tz.median()  # the others are twice as far
    in_profile = rows[rows.pose_Ry > np.radians(54)]
    assert len(in_profile)
    assert in_profile.AU12_r.isna().all()


@pytest.mark.parametrize("first", [35, 43, 55])
def test_cutting_between_two_real_speakers_swaps_no_identity(real_data, tmp_path, first):
    main, other = (frames_of_clip(real_data, clip, 5) for clip in (first, first + 1))
    path = write_video(tmp_path / "a.mkv", [*other[:10], *main[:15], *other[30:40], *main[40:55]])
    assert rows_of("face", path).success.tolist() == ([0] * 10 + [1] * 15) * 2


def test_a_real_person_who_sits_still_with_closed_eyes_is_no_photo(real_data, tmp_path):
    still = frames_of_clip(real_data, 7)[80:120]
    assert rows_of("face", write_video(tmp_path / "a.mkv", still)).success.all()
    assert run_on("face", write_video(tmp_path / "b.mkv", still[:1] * 25))[1].status == "empty"


@pytest.mark.parametrize(
    ("clip", "is_covered"), [(47, True), (23, False), (55, False), (70, False)]
)
def test_real_sunglasses_are_a_cover_but_glasses_beards_and_dim_light_are_not(
    real_data, tmp_path, clip, is_covered
):
    path = write_video(tmp_path / "a.mkv", frames_of_clip(real_data, clip, 1)[:15], np.arange(15))
    rows, outcome = run_on("face", path)
    assert rows.AU45_r.isna().all() == is_covered
    assert ("could not be seen" in (outcome.reason or "")) == is_covered


def test_openfaces_own_files_are_imported(real_data):
    full, no_gaze = (
        rows_of("openface", real_data / "media" / f"openface-{name}.csv")
        for name in ("714-columns", "no-gaze")
    )
    assert full.notna().all(axis=None)
    assert no_gaze.filter(like="gaze").isna().all(axis=None)
    assert no_gaze.AU12_r.notna().any()


def test_computed_columns_follow_openface(real_data):
    folder, agreement = real_data / "first-impressions", []
    for clip in ("clip04", "clip10", "clip16", "clip22", "clip28"):
        ours = rows_of("face", folder / "videos" / f"{clip}.mp4")
        theirs = rows_of("openface", folder / "openface" / f"{clip}.csv")
        aligned = pd.merge_asof(ours[["time"]], theirs, on="time", direction="nearest")
        columns = ["pose_Rx", "pose_Ry", "pose_Rz", "gaze_angle_x", "AU12_r", "AU25_r", "AU45_r"]
        agreement.append(ours[columns].corrwith(aligned[columns]))
    assert (np.median(agreement, axis=0) > [0.7, 0.8, 0.8, 0.5, 0.4, 0.4, 0.4]).all()


def test_the_real_corpora_are_read_whole(real_data):
    eatd = corpus_at(real_data / "eatd", "eatd")
    assert len(eatd.subjects()) == 162
    assert len({recording.subject for recording in eatd.recordings if recording.label}) == 30
    training = [recording for recording in eatd.recordings if recording.split == "train"]
    assert len({recording.subject for recording in training}) == 83
    clips = corpus_at(real_data / "first-impressions" / "recordings.csv", scale="0-100")
    assert (len(clips.subjects()), len(clips.recordings)) == (71, 72)
    for table in (real_data / "text").glob("*.csv"):
        assert len(corpus_at(table).subjects("label")) == 600
