import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from torchvision.models import resnet50
from torchvision.transforms.functional import normalize, to_tensor

from evimood.extraction.running import tasks_for
from evimood.extractors.face.columns import DESCRIPTORS
from evimood.extractors.face.models import load_models
from evimood.extractors.face.regions import aligned_crop
from evimood.extractors.face.tracking import Tracker
from evimood.extractors.requests import Input, Request
from evimood.media.sources import Source
from evimood.runtime.weights import FACE_MODELS, RESNET, fetch, weights_folder
from evimood.study.creating import DEMO
from support.extracting import EXTRACTORS, rows_of, run_on
from support.media import demo_video, pictures, placed, write_video


def test_pose_has_openfaces_signs_and_units(tmp_path):
    moves = [{}, {"x": 60}, {"y": 60}, {"scale": 1.5}, {"degrees": 15}]
    frames = [placed(pictures()[0], **move) for move in moves for _ in range(2)]
    rows = rows_of("face", write_video(tmp_path / "a.mkv", frames))
    still, right, down, near, tilted = (rows.iloc[2 * move] for move in range(5))
    millimetres = 60 * still.pose_Tz / 500  # OpenFace assumes a focal length of 500 at this size
    assert right.pose_Tx - still.pose_Tx == pytest.approx(millimetres, rel=0.15)
    assert down.pose_Ty - still.pose_Ty == pytest.approx(millimetres, rel=0.15)
    assert still.pose_Tz / near.pose_Tz == pytest.approx(1.5, rel=0.1)
    assert tilted.pose_Rz - still.pose_Rz == pytest.approx(-np.radians(15), abs=0.05)
    np.testing.assert_allclose(np.linalg.norm(rows.filter(like="gaze_0"), axis=1), 1, atol=1e-5)
    assert (rows.gaze_0_z < 0).all()


def test_a_smile_is_measured():
    scores = pd.read_csv(DEMO / "interviews-en.csv").score
    cheerful, low = (rows_of("face", demo_video(i + 1)) for i in (scores.idxmin(), scores.idxmax()))
    assert cheerful.AU12_r.mean() > low.AU12_r.mean() + 0.15


def test_frames_with_no_face_are_null_and_the_face_is_found_again(tmp_path):
    frames = [*pictures()[:4], *[np.full_like(pictures()[0], 128)] * 4, *pictures()[:2]]
    rows, outcome = run_on("face", write_video(tmp_path / "a.mkv", frames))
    assert list(rows.columns) == ["time", "confidence", "success", *DESCRIPTORS]
    assert len(DESCRIPTORS) == 49
    assert rows.success.tolist() == [1] * 4 + [0] * 4 + [1] * 2
    assert rows.loc[4:7, DESCRIPTORS].isna().all(axis=None)
    assert outcome.share_tracked == 0.6
    assert rows_of("appearance", tmp_path / "a.mkv").time.tolist() == [0, 0.2, 0.8]


def test_appearance_matches_torchvision_called_directly(tmp_path):
    rows = rows_of("appearance", write_video(tmp_path / "a.mkv", pictures()[:1]))
    face = Tracker(load_models(weights_folder() / FACE_MODELS.folder)).find(0, pictures()[0])
    crop = to_tensor(aligned_crop(pictures()[0], face.mesh))
    network = resnet50().eval()
    network.load_state_dict(load_file(weights_folder() / RESNET.folder / "model.safetensors"))
    network.fc = torch.nn.Identity()
    with torch.no_grad():
        expected = network(normalize(crop, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))[None])
    np.testing.assert_allclose(rows.embedding[0], expected[0], atol=1e-3)


def test_alignment_undoes_a_move():
    fetch(FACE_MODELS, weights_folder())
    models = load_models(weights_folder() / FACE_MODELS.folder)
    views = [placed(pictures()[0]), placed(pictures()[0], 80, -40, 1.6, 20)]
    first, second = (aligned_crop(view, Tracker(models).find(0, view).mesh) for view in views)
    assert np.abs(first.astype(float) - second).mean() < 8


def test_both_visual_kinds_share_one_pass(tmp_path):
    wanted = Input((Source(demo_video()),))
    requests = [
        Request(EXTRACTORS[kind], wanted, tmp_path / kind) for kind in ("face", "appearance")
    ]
    assert [task.arguments for task in tasks_for(requests)] == [(requests,)]
