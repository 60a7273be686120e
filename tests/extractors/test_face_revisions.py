"""Which stored features of videos and OpenFace files revision 1 makes again."""

import numpy as np
import pytest
from av.video.reformatter import ColorTrc

from evimood.errors import DamagedInputError
from evimood.extractors.face import openface
from evimood.extractors.face.photos import PhotoFinder
from evimood.extractors.requests import Input, Request
from evimood.media.sources import Source
from evimood.runtime.weights import weights_folder
from evimood.runtime.worker import Context
from support import media
from support.extracting import EXTRACTORS, fulfil_here
from support.media import as_yuv, pictures, shot, write_video
from support.studies import write

CONTEXT = Context(1, "cpu", weights_folder())


def request_for(extractor, path):
    return Request(EXTRACTORS[extractor], Input((Source(path),)), path.with_name("stored.parquet"))


def is_affected(request):
    return request.extractor.load(CONTEXT).is_affected([request])


def is_video_affected(monkeypatch, path, extractor="face"):
    """Its entry is stored as before revision 1, with any photo tracked."""
    request = request_for(extractor, path)
    with monkeypatch.context() as patch:
        patch.setattr(PhotoFinder, "photos", lambda self: [])
        fulfil_here([request])
    return is_affected(request)


VIDEOS = {
    "ordinary": (False, lambda path: write_video(path, pictures())),
    "no face": (False, lambda path: write_video(path, [np.zeros_like(pictures()[0])] * 30)),
    "sound only": (False, lambda path: media.write_wav(path.with_suffix(".wav"), media.speech())),
    "turned": (
        False,
        lambda path: write_video(path, np.rot90(pictures()[:3], -1, (1, 2)), rotation=90),
    ),
    "mirrored": (
        True,
        lambda path: media.write_encoded(path, as_yuv(pictures()[:3]), matrix=(-1, 0, 0, 1)),
    ),
    "interlaced": (True, lambda path: media.write_interlaced(path, pictures()[:3])),
    "HDR": (True, lambda path: media.write_hdr(path, (200, 150, 125), ColorTrc.SMPTE2084)),
    "mask": (True, lambda path: write_video(path, list(map(media.masked, pictures()[:5])))),
    "avatar": (True, lambda path: write_video(path, pictures()[:1] * 25)),
    "someone else's photo": (
        True,
        lambda path: write_video(path, shot(1, 40) + shot(9, 1, x=150) * 25),
    ),
}


@pytest.mark.parametrize("name", VIDEOS)
def test_only_videos_that_now_differ_are_made_again(tmp_path, monkeypatch, name):
    expected, make = VIDEOS[name]
    assert is_video_affected(monkeypatch, make(tmp_path / "a.mov")) is expected


@pytest.mark.parametrize("name", ["ordinary", "avatar"])
def test_appearance_is_examined_without_the_rows_of_face(tmp_path, monkeypatch, name):
    expected, make = VIDEOS[name]
    assert is_video_affected(monkeypatch, make(tmp_path / "a.mov"), "appearance") is expected


HEADER = "frame,face_id,timestamp,confidence,success,pose_Tx\n"
ONE_FACE = "1,0,0,1,1,-150\n2,0,0.1,1,1,-140\n"
JUMP = "1,0,0,1,1,-150\n2,0,0.1,1,1,150\n"


def stored_import(monkeypatch, path, stored_rows):
    """An entry with exactly these rows, as was written before revision 1."""
    request = request_for("openface", write(path, HEADER + stored_rows))
    with monkeypatch.context() as patch:
        patch.setattr(openface, "one_person", lambda table, area: (table, None))
        patch.setattr(openface, "_refuse_untimed", lambda table: None)
        fulfil_here([request])
    return request


@pytest.mark.parametrize(
    ("stored_rows", "other_rows", "expected"),
    [
        (ONE_FACE, "\n", False),
        (ONE_FACE, "2,1,0.1,1,1,150\n", True),
        (ONE_FACE, "3,1,0.2,1,1,-140\n", True),
        (JUMP, "", True),
        (ONE_FACE.replace("0.1", "0"), "", True),
    ],
    ids=["one face", "two faces", "renewed id", "jump", "no times"],
)
def test_only_imports_that_now_differ_are_made_again(
    tmp_path, monkeypatch, stored_rows, other_rows, expected
):
    request = stored_import(monkeypatch, tmp_path / "a.csv", stored_rows)
    write(tmp_path / "a.csv", HEADER + stored_rows + other_rows)
    assert is_affected(request) is expected


def test_an_import_with_decimal_commas_is_not_confirmed(tmp_path, monkeypatch):
    request = stored_import(monkeypatch, tmp_path / "a.csv", ONE_FACE)
    write(tmp_path / "a.csv", HEADER + ONE_FACE.replace(".", ","))
    with pytest.raises(DamagedInputError, match="decimal commas"):
        is_affected(request)
