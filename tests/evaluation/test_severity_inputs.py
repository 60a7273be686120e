import numpy as np
import pyarrow as pa
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from evimood.evaluation.severity import ridge
from evimood.evaluation.severity.readings import SegmentOutputs
from evimood.evaluation.severity.segments import collate, even_positions, sampling_chances
from evimood.evaluation.timelines import Stream, Timeline, timeline
from evimood.extractors.face.columns import DESCRIPTORS
from support.extracting import rows_of
from support.media import demo_video


def face(times, values):
    return pa.table({"time": times, **dict.fromkeys(DESCRIPTORS, pa.array(values, pa.float32()))})


def test_modalities_share_a_clock_and_a_lost_frame_is_not_a_zero():
    looks = pa.table(
        {"time": [0.0, 7.0], "embedding": pa.array([[1], [2]], pa.list_(pa.float32(), 1))}
    )
    first = {"face": face([0, 0.5, 1, 1.5, 3, 9], [2, 4, 6, None, None, 8]), "appearance": looks}
    found = timeline([first, {"face": face([0.0], [9])}], steps_per_second=1)
    assert found.length == 5  # seconds 0, 1, 7 and 9, then the second recording
    assert found.streams["face"].steps.tolist() == [0, 1, 3, 4]
    assert found.streams["face"].values[:, 0].tolist() == [3, 6, 8, 9]
    assert found.streams["appearance"].steps.tolist() == [0, 2]


def test_voice_has_the_papers_50_inputs_and_unvoiced_frames_have_no_pitch():
    rows = rows_of("voice", demo_video())
    values = timeline([{"voice": pa.Table.from_pandas(rows)}], 5).streams["voice"].values
    pitch = rows["F0semitoneFrom27.5Hz_sma3nz"]
    assert values.shape[1] == 50
    assert (pitch == 0).any()
    assert np.nanmin(values[:, 10]) >= pitch[pitch > 0].min()


def test_test_segments_span_the_visit_evenly():
    visit = Timeline(100, {"face": Stream(np.arange(100.0)[:, None], np.arange(100))})
    segments = [(visit, position) for position in even_positions(visit, 10, 4)]
    batch = collate(segments, {"face": 1, "text": 2}, 10, torch.device("cpu"))
    assert batch["face"][0][:, 0, 0].tolist() == [0, 30, 60, 90]
    assert batch["face"][1].all()
    assert not batch["text"][1].any()
    assert len(even_positions(visit, 100, 4)) == 1


def test_segments_are_averaged_and_their_evidence_is_not_summed():
    fused = np.array([[5.0, 2, 3, 4], [4, 2, 3, 4], [6, 2, 3, 4]])
    outputs = SegmentOutputs(fused, fused[:, None], np.ones((3, 1)), starts=np.array([0, 1]))
    for one_segment, two_segments in outputs.readings("evidential", 0, 1).values():
        assert one_segment == two_segments


@pytest.mark.parametrize(("oversampling", "share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_rare_severe_scores_are_oversampled(oversampling, share):
    scores = np.array([1.0] * 18 + [22, 24])
    assert sampling_chances(scores, oversampling)[-2:].sum() == pytest.approx(share)


@pytest.mark.parametrize("width", [9, 49])
def test_ridge_matches_scikit_learn(monkeypatch, width):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([0.7]))
    generator = np.random.default_rng(0)
    rows, scores, folds = (
        generator.normal(3, 2, (30, width)),
        generator.normal(size=30),
        np.arange(30) % 3,
    )
    model, out_of_fold = ridge.fit_ridge({"face": rows}, scores, np.arange(30), folds)

    def reference(train):
        scaled = StandardScaler().fit(rows[train]).transform(rows) / width**0.5
        return Ridge(0.7).fit(scaled[train], scores[train]).predict(scaled)

    np.testing.assert_allclose(model.predict(rows), reference(folds >= 0))
    np.testing.assert_allclose(out_of_fold[folds == 0], reference(folds != 0)[folds == 0])
