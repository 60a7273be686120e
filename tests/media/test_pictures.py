import av
import numpy as np
import pytest
from av.video.reformatter import ColorTrc

from evimood.media.sources import Source
from evimood.media.video import FrameSeeker, open_video
from support.media import as_yuv, demo_video, pictures, write_encoded, write_hdr, write_interlaced


def shown(path):
    with open_video(Source(path)) as video:
        return tuple(map(np.array, zip(*video.frames(120), strict=True)))


def test_ordinary_video_keeps_its_pixels():
    np.testing.assert_array_equal(shown(demo_video())[1], pictures())


@pytest.mark.parametrize(
    "matrix",
    [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)]
    + [(0, b, c, 0) for b in (1, -1) for c in (1, -1)],
)
def test_the_display_matrix_is_obeyed(tmp_path, matrix):
    stored = as_yuv([np.ascontiguousarray(pictures()[0][40:136, :128])])
    plain = shown(write_encoded(tmp_path / "plain.mp4", stored))[1][0]
    # The matrix takes the point (x, y) to (a x + c y, b x + d y).
    a, b, c, d = matrix
    y, x = np.indices(plain.shape[:2])
    across, down = (moved - moved.min() for moved in (a * x + c * y, b * x + d * y))
    expected = np.zeros((down.max() + 1, across.max() + 1, 3), np.uint8)
    expected[down, across] = plain
    flagged = write_encoded(tmp_path / "flagged.mp4", stored, matrix=matrix)
    np.testing.assert_array_equal(shown(flagged)[1][0], expected)


@pytest.mark.parametrize("transfer", [ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67], ids=["PQ", "HLG"])
def test_hdr_looks_like_bt709(tmp_path, transfer):
    _, frames = shown(write_hdr(tmp_path / "a.mp4", (200, 150, 125), transfer))
    np.testing.assert_allclose(frames[:, 32, 32], [(200, 150, 125)] * 3, atol=4)


@pytest.mark.parametrize("speed", [0, 8], ids=["paused", "moving"])
def test_interlaced_video_is_not_combed_and_keeps_its_times(tmp_path, speed):
    frames = np.zeros((5, 64, 96, 3), np.uint8)
    for number, frame in enumerate(frames):
        left = 8 + speed * number
        frame[::2, left : left + 24] = frame[1::2, left + 12 : left + 36] = 255
    times, restored = shown(write_interlaced(tmp_path / "a.ts", frames))
    np.testing.assert_allclose(times, np.arange(5) / 25, atol=1e-6)
    combing, left_over = (np.abs(np.diff(f.astype(int), axis=1)).mean() for f in (frames, restored))
    assert left_over < combing / 10


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_skimming_gives_the_frames_that_playing_does(tmp_path, suffix):
    frames = [np.full((32, 32, 3), number // 2, np.uint8) for number in range(500)]
    path = write_encoded(tmp_path / f"a.{suffix}", as_yuv(frames), gop_size=50)
    with av.open(str(path)) as container:
        played = [frame.pts for frame in container.decode(video=0)]
    with open_video(Source(path)) as video:
        skimmer = FrameSeeker(video)
        skimmed = [skimmer.frame_at(time).pts for time in (0, 1, 9, 9.5, 17, 25, 40)]
    assert skimmed == [played[number] for number in (0, 25, 225, 238, 425, -1, -1)]
