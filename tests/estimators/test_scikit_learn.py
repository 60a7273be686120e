"""The estimators on visits, as a researcher uses them in a notebook."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_val_score

import evimood
from evimood.runtime.devices import restoring_torch_settings, torch_device
from support.features import SMALL, people, planted_visits

QUICK = {"width": 16, "epochs": 10, "learning_rate": 0.02}


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    return planted_visits(tmp_path_factory.mktemp("planted") / "clinic", people(60))


@pytest.mark.parametrize("regressor", ["EviDepRegressor", "EvimoodRegressor"])
def test_a_regressor_learns_repeats_and_survives_a_pickle(visits, regressor):
    train, test = visits[:40], visits[40:]
    model = getattr(evimood, regressor)(**SMALL)
    with pytest.raises(NotFittedError):
        model.predict(test)
    estimates = model.fit(train).predict(test)
    assert np.abs(estimates - test.y).mean() < 0.7 * np.abs(np.median(train.y) - test.y).mean()
    (low, high), (inner_low, inner_high) = (model.predict_interval(test, c).T for c in (None, 0.5))
    assert (
        (low <= inner_low)
        & (inner_low <= estimates)
        & (estimates <= inner_high)
        & (inner_high <= high)
    ).all()
    np.testing.assert_array_equal(clone(model).fit(train, train.y).predict(test), estimates)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(test.blinded()), estimates
    )


def test_scikit_learns_tools_take_visits(visits):
    regressor, folds = evimood.EviDepRegressor(**SMALL), GroupKFold(2)
    estimates = cross_val_predict(regressor, visits, visits.y, groups=visits.groups, cv=folds)
    assert np.corrcoef(estimates, visits.y)[0, 1] > 0.5
    rates = [QUICK, QUICK | {"learning_rate": 1e-9}]
    search = GridSearchCV(
        evimood.UDILDDClassifier(), {"classifier": rates}, cv=folds, error_score="raise"
    )
    labels = visits.as_label().y
    assert search.fit(visits, labels, groups=visits.groups).best_params_ == {"classifier": QUICK}
    classifier = evimood.UDILDDClassifier(QUICK)
    assert cross_val_score(classifier, visits, labels, groups=visits.groups, cv=folds).min() > 0.7


@pytest.mark.parametrize("name", ["UDILDDClassifier", "EvimoodClassifier"])
def test_a_classifier_learns_site_after_site_and_takes_on_a_new_modality(tmp_path, name):
    first, second, third = (
        planted_visits(tmp_path / str(n) / "site", people(80, seed=n), kinds=kinds)
        for n, kinds in enumerate([["text"], ["face", "text"], ["face", "text"]])
    )
    classifier = getattr(evimood, name)(
        **{"classifier": QUICK} if name == "UDILDDClassifier" else {}
    )
    probabilities = classifier.partial_fit(first).partial_fit(second).predict_proba(third)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert roc_auc_score(third.table.label, probabilities[:, 1]) > 0.85
    assert (classifier.n_domains_, list(classifier.recipes_)) == (2, ["text", "face"])
    assert classifier.fit(first).n_domains_ == 1
    with pytest.raises(evimood.EvimoodError, match="reads text, and these visits have none"):
        classifier.predict(third.with_kinds(["face"]))
    with pytest.raises(evimood.EvimoodError, match="label 0 and with label 1"):
        classifier.partial_fit(first[first.table.label == 1])


def test_fitting_leaves_a_notebooks_torch_as_it_was(visits):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    evimood.EviDepRegressor(**SMALL).fit(visits[:12]).predict(visits[12:14])
    evimood.UDILDDClassifier(QUICK).fit(visits[:12])
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


@pytest.mark.parametrize("precision", ["tf32", "ieee"])
def test_a_notebooks_precision_survives_the_settings_for_cuda(request, monkeypatch, precision):
    cudnn = torch.backends.cudnn
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    request.addfinalizer(lambda: setattr(cudnn, "allow_tf32", True))
    cudnn.conv.fp32_precision = precision
    with restoring_torch_settings():
        torch_device("cuda", threads=1)
        assert not cudnn.allow_tf32
    assert (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision) == (precision, "tf32")
    assert not torch.are_deterministic_algorithms_enabled()
    cudnn.conv.fp32_precision = "tf32"
    assert cudnn.allow_tf32


def test_wrong_arguments_are_named(visits):
    with pytest.raises(
        evimood.EvimoodError, match=r"training\.update: unknown key\. Did you mean 'updates'"
    ):
        evimood.EviDepRegressor(training={"update": 5}).fit(visits)
    with pytest.raises(TypeError, match="takes a VisitDataset"):
        evimood.EviDepRegressor().fit(visits.summaries(), visits.y)
    with pytest.raises(evimood.EvimoodError, match="3 scored subjects"):
        evimood.EviDepRegressor().fit(visits[:3])
