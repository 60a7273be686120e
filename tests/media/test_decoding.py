import io
import tarfile
import zipfile

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.audio import open_sound
from evimood.media.probing import probe
from evimood.media.sources import Source
from evimood.media.video import open_video
from support.media import RATE, demo_video, pictures, speech, write_video, write_wav
from support.studies import write

SOUND_FORMATS = ["wav", "flac", "mp3", "ogg", "aiff", "rf64", "w64"]


def samples_of(path, channel=None, member=None):
    with open_sound(Source(path, member), channel) as sound:
        return sound[:]


def frames_of(path, rate=15):
    with open_video(Source(path)) as video:
        return tuple(map(np.array, zip(*video.frames(rate), strict=True)))


@pytest.mark.parametrize(
    ("rate", "subtype", "suffix"),
    [
        (8000, "PCM_16", "wav"),
        (16000, "PCM_U8", "wav"),
        (44100, "PCM_24", "wav"),
        (96000, "FLOAT", "wav"),
        (48000, "PCM_24", "flac"),
        (48000, "OPUS", "ogg"),
        (44100, "MPEG_LAYER_III", "mp3"),
    ],
)
def test_any_rate_and_depth_gives_the_same_sound(tmp_path, rate, subtype, suffix):
    clean = resample_poly(resample_poly(speech(), 3, 8), 8, 3) * 0.8  # all below 4 kHz
    path = write_wav(tmp_path / f"a.{suffix}", resample_poly(clean, rate, RATE), rate, subtype)
    decoded = samples_of(path)[: len(clean) - 100]
    assert np.linalg.norm(decoded - clean[: len(decoded)]) < 0.1 * np.linalg.norm(clean)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, -1), (0, 0, 1, 0, 0, 0), (1,) * 8])
def test_stereo_of_every_sort_equals_mono(tmp_path, gains):
    path = write_wav(tmp_path / "a.wav", np.outer(speech(), gains), subtype="FLOAT")
    np.testing.assert_allclose(samples_of(path), speech(), atol=1e-6)


def test_a_named_channel_leaves_out_the_other(tmp_path):
    path = write_wav(tmp_path / "a.wav", np.c_[speech(2)[:RATE], speech()[:RATE]], subtype="FLOAT")
    np.testing.assert_array_equal(samples_of(path, channel=2), speech()[:RATE])
    with pytest.raises(DamagedInputError, match="has 2 channel"):
        samples_of(path, channel=3)


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = tmp_path / "a.wav"
    with soundfile.SoundFile(path, "w", RATE, 1, "FLOAT") as file:
        file.title = "Rene"
        file.write(speech())
    write(path, path.read_bytes().replace(b"Rene", "René".encode("cp1252"), 1))
    np.testing.assert_array_equal(samples_of(path), speech())


@pytest.mark.parametrize("suffix", ["mkv", "mov"])
def test_a_late_sound_track_stays_on_the_videos_clock(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", pictures(), sound=speech(), sound_start=1.5)
    np.testing.assert_array_equal(samples_of(path)[round(1.5 * RATE) :], speech())
    assert frames_of(path)[0][0] == 0


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_phone_video_is_turned_upright(tmp_path, turns):
    upright = [picture[:, 16:-16] for picture in pictures()[:3]]
    stored = [np.rot90(picture, -turns) for picture in upright]
    path = write_video(tmp_path / "a.mov", stored, rotation=90 * turns)
    np.testing.assert_array_equal(frames_of(path)[1], upright)


def test_pixels_are_made_square(tmp_path):
    narrow = [picture[:, ::2] for picture in pictures()[:3]]
    _, frames = frames_of(write_video(tmp_path / "a.mov", narrow, pixel_aspect=2))
    assert np.abs(frames - np.array(pictures()[:3], float)).mean() < 3


def test_a_variable_frame_rate_keeps_its_true_times(tmp_path):
    times = [0, 0.033, 0.067, 0.1, 0.2, 0.9, 0.95, 1.0]
    sampled, _ = frames_of(write_video(tmp_path / "a.mkv", pictures()[:8], times), rate=5)
    np.testing.assert_allclose(sampled, [0, 0.2, 0.9, 1.0])


@pytest.mark.parametrize("suffix", [*SOUND_FORMATS, "mkv", "mov", "avi", "mp4"])
def test_a_cut_file_is_never_passed_off_as_whole(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix in SOUND_FORMATS:
        write_wav(path, speech(), subtype=None)
    elif suffix == "mp4":
        write(path, demo_video().read_bytes())
    else:
        options = {"movflags": "faststart"} if suffix == "mov" else None
        write_video(path, pictures(), sound=speech(), options=options)
    samples_of(path)
    write(path, path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DamagedInputError, match=r"cut off|can be read"):
        samples_of(path)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"<html>Not found</html>" * 99, "not audio or video")]
)
def test_what_is_not_media_says_so(tmp_path, content, cause):
    with pytest.raises(DamagedInputError, match=cause):
        samples_of(write(tmp_path / "a.wav", content))


def test_a_playlist_cannot_reach_other_files(tmp_path, monkeypatch):
    write_wav(tmp_path / "other.wav", speech())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DamagedInputError):
        samples_of(write(tmp_path / "a.wav", "ffconcat version 1.0\nfile other.wav\n"))


def test_input_past_a_limit_is_refused_from_its_header(tmp_path, monkeypatch):
    with pytest.raises(DamagedInputError, match="over the limit of 12"):
        probe(Source(write_video(tmp_path / "long.mkv", pictures()[:2], [0, 13 * 3600])))
    monkeypatch.setattr(limits, "FRAME_PIXELS", 100 * 100)
    with pytest.raises(DamagedInputError, match="192 x 192"):
        frames_of(demo_video())


def test_archives_are_read_in_place_and_write_nothing(tmp_path, monkeypatch):
    content = write_wav(tmp_path / "a.wav", speech(), subtype="FLOAT").read_bytes()
    folder = write(tmp_path / "inner" / "keep", "").parent
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("../../escape.wav", content)
    with tarfile.open(folder / "a.tar.gz", "w:gz") as archive:
        link, entry = tarfile.TarInfo("link.wav"), tarfile.TarInfo("../escape.wav")
        link.type, link.linkname, entry.size = (
            tarfile.SYMTYPE,
            str(tmp_path / "a.wav"),
            len(content),
        )
        archive.addfile(link)
        archive.addfile(entry, io.BytesIO(content))
    before = set(tmp_path.rglob("*"))
    for name in ("a.zip", "a.tar.gz"):
        np.testing.assert_array_equal(samples_of(folder / name, member="escape.wav"), speech())
    assert set(tmp_path.rglob("*")) == before
    with pytest.raises(DamagedInputError, match="does not hold it"):
        samples_of(folder / "a.tar.gz", member="link.wav")
    write(folder / "cut.tar.gz", (folder / "a.tar.gz").read_bytes()[:30_000])
    with pytest.raises(DamagedInputError, match="cut off"):
        samples_of(folder / "cut.tar.gz", member="escape.wav")
    monkeypatch.setattr(limits, "ARCHIVE_MEMBER_BYTES", 1000)
    with pytest.raises(DamagedInputError, match="over the limit"):
        samples_of(folder / "a.zip", member="escape.wav")
