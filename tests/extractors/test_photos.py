import cv2
import numpy as np
import pytest

import evimood
from evimood.extractors.face.photos import PhotoFinder
from evimood.extractors.face.regions import Region
from support.extracting import rows_of, run_on
from support.media import pictures, placed, shot, side_by_side, with_lenses, write_video

PARTICIPANT, OTHER = 1, 9
ON_THE_FACE = Region(96 + 100j, 160)


def photo_of(person, frames, **placing):
    return [placed(pictures(person)[0], **placing)] * frames


def in_a_room(picture, face_shift=0.0, camera_shift=0.0):
    """The head in front of a patterned wall. Shifts are in pixels."""
    blotches = np.random.default_rng(0).uniform(60, 200, (24, 32, 3)).astype(np.uint8)
    room = cv2.resize(blotches, (320, 240), interpolation=cv2.INTER_CUBIC)
    head = placed(picture, x=face_shift, size=(320, 240))
    is_head = np.abs(head.astype(int) - picture[0, 0]).max(axis=2, keepdims=True) > 12
    motion = np.array([[1, 0, camera_shift], [0, 1, camera_shift / 2]])
    scene = np.where(is_head, head, room)
    return cv2.warpAffine(scene, motion, (320, 240), borderMode=cv2.BORDER_REFLECT)


def noisy(frames):
    generator = np.random.default_rng(0)
    return [(f + generator.normal(0, 4, f.shape)).clip(0, 255).astype(np.uint8) for f in frames]


def blinking(picture):
    return with_lenses(picture, picture[100, 70].tolist(), (11, 6))


def test_a_poster_larger_than_the_speaker_is_left_out(tmp_path):
    frames = side_by_side(shot(PARTICIPANT, 25, x=-150), photo_of(OTHER, 25, x=150, scale=1.5))
    path = write_video(tmp_path / "a.mkv", frames)
    rows, outcome = run_on("face", path)
    assert (rows.pose_Tx < 0).all()
    assert "still photo" in outcome.reason
    assert "more than one person" not in outcome.reason
    embeddings = np.stack(rows_of("appearance", path).embedding)
    assert len(np.unique(embeddings, axis=0)) == len(embeddings) == 13
    assert "still photo" in evimood.preview(path, tmp_path / "seen.mp4")


def test_a_small_photo_does_not_stand_in_for_a_speaker_who_is_mostly_away(tmp_path):
    there = shot(PARTICIPANT, 15, x=-150, scale=1.5)
    left = there + [np.full_like(there[0], 128)] * 35
    frames = side_by_side(left, photo_of(OTHER, 50, x=150, scale=0.7))
    rows = rows_of("face", write_video(tmp_path / "a.mkv", frames))
    assert rows.success.tolist() == [1] * 15 + [0] * 35


def test_the_participants_own_avatar_is_null_while_the_camera_is_off(tmp_path):
    live = shot(PARTICIPANT, 8, x=-100)
    path = write_video(tmp_path / "a.mkv", live + photo_of(PARTICIPANT, 25) + live)
    assert rows_of("face", path).success.tolist() == [1] * 8 + [0] * 25 + [1] * 8


def test_an_avatar_that_fades_in_over_the_face_is_null(tmp_path):
    live, avatar = pictures(PARTICIPANT)[:10], pictures(OTHER)[0]
    fade = [cv2.addWeighted(live[-1], 1 - n / 5, avatar, n / 5, 0) for n in range(1, 5)]
    rows = rows_of("face", write_video(tmp_path / "a.mkv", live + fade + [avatar] * 60))
    assert rows.success[:10].all()
    assert not rows.success[14:].any()


@pytest.mark.parametrize("filmed", ["cleanly", "by hand", "in changing light"])
def test_a_photo_alone_gives_no_face_and_says_why(tmp_path, filmed):
    photo, waves = pictures()[0], np.sin(np.arange(25) / 2)
    frames = {
        "cleanly": lambda: [photo] * 25,
        "by hand": lambda: noisy([in_a_room(photo, camera_shift=4 * wave) for wave in waves]),
        "in changing light": lambda: noisy([photo * (0.8 + 0.15 * wave) for wave in waves]),
    }[filmed]()
    rows, outcome = run_on("face", write_video(tmp_path / "a.mkv", frames))
    assert (outcome.status, outcome.reason) == (
        "empty",
        "no face found: only a still photo is seen",
    )
    assert rows.pose_Tx.isna().all()


@pytest.mark.parametrize("sign_of_life", ["one blink", "a sway of one pixel"])
def test_a_person_who_sits_very_still_is_kept(tmp_path, sign_of_life):
    face = pictures()[0]
    if sign_of_life == "one blink":
        frames = [face] * 35 + [blinking(face)] + [face] * 4
    else:
        frames = [in_a_room(face, face_shift=number / 40) for number in range(40)]
    rows, outcome = run_on("face", write_video(tmp_path / "a.mkv", noisy(frames)))
    assert rows.success.all()
    assert outcome.reason is None


def seconds_taken_for_photos(frames):
    """At one frame a second, all in one track."""
    finder = PhotoFinder()
    for second, picture in enumerate(frames):
        finder.add(second, 1, picture, ON_THE_FACE, is_unbroken=second > 0)
    return [second for photo in finder.photos() for second in photo.trail]


def test_something_that_passes_in_front_does_not_bring_a_photo_to_life():
    photo = pictures()[0]
    hidden = cv2.rectangle(photo.copy(), (0, 70), (100, 192), (40, 60, 90), -1)
    assert seconds_taken_for_photos([photo] * 6 + [hidden] * 2 + [photo] * 6) == list(range(14))


def test_a_person_may_go_up_to_a_minute_between_blinks():
    face = pictures()[0]
    blink = [blinking(face)]
    assert seconds_taken_for_photos(([face] * 50 + blink) * 2 + [face] * 50) == []
    frozen = seconds_taken_for_photos([face] * 5 + blink + [face] * 70)
    assert frozen == list(range(6, 76))
