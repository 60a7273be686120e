from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from evimood.datasets.timelines import Stream, Timeline
from evimood.estimators.severity import logistic, ridge
from evimood.estimators.severity.outputs import SegmentOutputs
from evimood.estimators.severity.segments import collate, even_positions, sampling_probabilities
from evimood.settings.scales import SCALES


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
    for one_segment, two_segments in outputs.visit_outputs("evidential", 0, 1).values():
        assert one_segment == two_segments


@pytest.mark.parametrize(("oversampling", "share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_rare_severe_scores_are_oversampled(oversampling, share):
    scores = np.array([1.0] * 18 + [22, 24])
    assert sampling_probabilities(scores, oversampling)[-2:].sum() == pytest.approx(share)


@pytest.mark.parametrize("width", [9, 49])
def test_ridge_is_scikit_learns_with_a_median_intercept(monkeypatch, width):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([0.7]))
    generator = np.random.default_rng(0)
    rows, scores, folds = (
        generator.normal(3, 2, (30, width)),
        generator.normal(size=30),
        np.arange(30) % 3,
    )
    train = SimpleNamespace(y=scores, groups=np.arange(30), scale=SCALES["phq8"])
    model, out_of_fold = ridge.fit_ridge({"face": rows}, train, folds)

    def reference(train):
        scaled = StandardScaler().fit(rows[train]).transform(rows) / width**0.5
        return Ridge(0.7).fit(scaled[train], scores[train]).predict(scaled)

    errors = scores - np.choose(folds, [reference(folds != fold) for fold in range(3)])
    np.testing.assert_allclose(model.predict(rows), reference(folds >= 0) + np.median(errors))
    expected = reference(folds != 0) + np.median(errors[folds != 0])
    np.testing.assert_allclose(out_of_fold[folds == 0], expected[folds == 0])


def test_the_logistic_baseline_matches_scikit_learn(monkeypatch):
    monkeypatch.setattr(logistic, "_PENALTIES", (0.7,))
    generator = np.random.default_rng(0)
    rows, folds = generator.normal(3, 2, (60, 4)), np.arange(60) % 3
    scores = 6 + rows[:, 0] + generator.normal(size=60)
    train = SimpleNamespace(y=scores, groups=np.arange(60), scale=SCALES["phq8"])
    model, _ = logistic.fit_logistic_baseline({"face": rows}, train, folds)
    scaled = StandardScaler().fit_transform(rows) / 2
    expected = LogisticRegression(alpha=0.7).fit(scaled, scores >= 10).predict_proba(scaled)[:, 1]
    np.testing.assert_allclose(model.probability(rows), expected, atol=1e-6)
