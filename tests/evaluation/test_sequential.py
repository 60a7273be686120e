import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from evimood.errors import EvimoodError
from evimood.estimators.sequential.discriminant import Discriminant
from evimood.estimators.sequential.model import SequentialModel
from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.summary import summarise_order
from evimood.evaluation.user_methods import UserMethod
from evimood.inference.learning import continued
from evimood.runtime.user_code import UserClass
from support.extracting import EXTRACTORS
from support.features import finished_sequence, people, planted_features
from support.samples import labelled_rows

QUICK = {"classifier": {"width": 16, "epochs": 10, "learning_rate": 0.02}, "trials": 1}


def corpora(folder, recordings, kinds=(["text"],) * 3):
    return [
        planted_features(folder / f"site{n}" / f"d{n}", recordings, site_kinds, direction=n)
        for n, site_kinds in enumerate(kinds)
    ]


def finished(folder, recordings, **settings):
    return finished_sequence(folder, corpora(folder, recordings), **QUICK | settings)


def probabilities(order, method, stage):
    return order.predictions.query("method == @method and stage == @stage").probability.to_numpy()


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    switches = {"comparisons": "all", "ablations": ["global-threshold"], "pairs": [["d0", "d1"]]}
    analyses = {"unseen": {"d2": ["d0", "d1"]}, "cohorts": [20], "trials": 2}
    return finished(tmp_path_factory.mktemp("all"), people(160), **switches, **analyses)


def test_every_method_is_tested_on_every_domain_after_every_stage(everything):
    order = everything.orders["main"]
    where = ["method", "seed", "stage", "domain", "subject", "visit"]
    assert list(order.predictions.columns) == [*where, "label", "probability", "uncertainty"]
    assert order.predictions.groupby(["method", "stage", "domain"]).size().tolist() == [48] * 13 * 9
    methods = summarise_order(order).methods
    assert methods.pop("majority").balanced_accuracy.value == 0.5
    for name, method in methods.items():
        assert np.diag(method.matrix).mean() > 0.65, name
        value, low, high = method.balanced_accuracy
        assert low < value < high
        assert method.forgetting.value == pytest.approx(
            np.mean((np.diag(method.matrix) - method.matrix[-1])[:-1])
        )
    assert methods["evimood"].forgetting.value <= 0.02
    assert {name for name, method in methods.items() if method.needs_old_data} == {
        "pooled",
        "replay",
    }


def test_each_strategy_changes_what_fine_tuning_would_learn(everything):
    order = everything.orders["main"]
    finals = {probabilities(order, method, 3).round(6).tobytes() for method in order.by_method}
    assert len(finals) == len(order.by_method)


def test_the_analyses_find_the_unseen_domain_and_the_kept_rows(everything):
    analyses = everything.analyses()
    adapted = analyses.pairs[0].methods
    assert min(adapted[name].balanced_accuracy.value for name in ("mme", "dann", "daln")) > 0.75
    assert analyses.unseen[0].methods["evimood"].auroc.value > 0.95
    leaks = {row.method: row.step_leverage.auroc for row in analyses.cohorts[0].rows}
    assert leaks["replay"] > 0.7 > leaks["evimood"]


@pytest.mark.parametrize("weight", [0, 0.4])
def test_udil_is_fine_tuning_plus_alignment_from_the_second_domain_on(tmp_path, weight):
    order = finished(tmp_path, people(40), alignment={"weight": weight}).orders["main"]
    gaps = [
        np.abs(probabilities(order, "udil-dd", s) - probabilities(order, "fine-tune", s)).max()
        for s in (1, 2)
    ]
    assert gaps[0] == 0
    assert (gaps[1] > 1e-3) == (weight > 0)


def test_a_users_classifiers_meet_every_test_and_udil_from_visits_is_the_studys(tmp_path):
    classes = {
        "sgd": ("sklearn.linear_model:SGDClassifier", {"loss": "log_loss", "alpha": 0.1}),
        "refitted": ("sklearn.linear_model:LogisticRegression", {}),
        "on-visits": ("evimood:UDILDDClassifier", {"classifier": QUICK["classifier"]}),
    }
    user_methods = {
        name: UserMethod(name, UserClass(path, tmp_path, name), settings)
        for name, (path, settings) in classes.items()
    }
    plan = finished(
        tmp_path,
        people(80),
        user_methods=user_methods,
        methods={name: {"estimator": path} for name, (path, _) in classes.items()},
        **{"pairs": [["d0", "d1"]], "unseen": {"d2": ["d0"]}, "cohorts": [20]},
    )
    order, analyses = plan.orders["main"], plan.analyses()
    results = summarise_order(order)
    np.testing.assert_allclose(
        probabilities(order, "on-visits", 3), probabilities(order, "udil-dd", 3)
    )
    assert [results.methods[name].needs_old_data for name in classes] == [False, True, False]
    for name in classes:
        assert np.diag(results.methods[name].matrix).mean() > 0.65
        assert (
            name in results.methods["evimood"].gain_over.keys() & analyses.pairs[0].methods.keys()
        )
        assert (
            name
            in {row.method for row in analyses.cohorts[0].rows} & analyses.unseen[0].methods.keys()
        )
        assert results.membership[name].leverage is None is not results.membership[name].loss


def test_held_out_labels_change_no_prediction_and_no_tuning(tmp_path):
    original = people(40, tested=10)
    flipped = [replace(r, label=1 - r.label) if r.split == "test" else r for r in original]
    first, second = (
        finished(tmp_path / name, recordings, trials=3)
        .orders["main"]
        .predictions.drop(columns="label")
        for name, recordings in [("a", original), ("b", flipped)]
    )
    pd.testing.assert_frame_equal(first, second)


def test_recordings_can_be_samples_and_still_split_by_subject(tmp_path):
    recordings = [replace(r, visit="1") for r in people(30, visits=2)]
    recordings = [replace(r, label=int(r.subject) % 2) for r in recordings]
    order = finished(tmp_path, recordings, by_recording=["d0"]).orders["main"]
    rows = order.predictions.query("method == 'evimood' and stage == 1")
    assert rows.groupby(["domain", "subject"]).size().groupby("domain").mean().tolist() == [2, 1, 1]


@pytest.mark.parametrize("method", ["evimood", "udil-dd"])
def test_a_hand_over_with_the_earlier_corpora_gone_gives_the_studys_model(tmp_path, method):
    sites = corpora(tmp_path, people(60), kinds=[["text", "face"], ["text"], ["text", "face"]])
    orders = {"main": ["d0", "d1", "d2"], "start": ["d0", "d1"]}
    plan = finished_sequence(tmp_path, sites, orders=orders, modalities=["face", "text"], **QUICK)
    plan.orders["start"].model(method).save(tmp_path / "model")
    rows = plan.orders["main"].predictions.query(
        "method == @method and stage == 3 and domain == 'd2'"
    )
    for gone in "site0", "site1", "store":
        shutil.rmtree(tmp_path / gone)

    received = SequentialModel.open(tmp_path / "model")
    domain = Domain(sites[2], received.description.settings)
    after = continued(received, domain)
    classifier, test = after.classifier(), domain.visits[domain.is_held_out(0)]
    np.testing.assert_allclose(classifier.predict_proba(test)[:, 1], rows.probability, atol=1e-5)
    np.testing.assert_allclose(classifier.predict_uncertainty(test), rows.uncertainty, atol=1e-5)
    assert [learned.label for learned in after.description.domains] == ["PHQ-8 of 10 or more"] * 3


def test_a_model_refuses_a_corpus_that_it_knows_or_cannot_protect(tmp_path, monkeypatch):
    model = finished(tmp_path, people(120)).orders["main"].model("evimood")

    def offer(recordings, direction):
        features = planted_features(
            tmp_path / str(len(recordings)) / "renamed", recordings, ["text"], None, direction
        )
        continued(model, Domain(features, model.description.settings))

    renamed = [replace(r, subject=f"x{r.subject}") for r in people(120)[:-1]]
    with pytest.raises(EvimoodError, match="already learned renamed, as 'd1'"):
        offer(renamed, direction=1)
    with pytest.raises(EvimoodError, match="privacy needs 5"):
        offer(people(9), direction=4)
    earlier = EXTRACTORS["text"].recipe.model_copy(update={"version": 0})
    monkeypatch.setitem(EXTRACTORS, "text", replace(EXTRACTORS["text"], recipe=earlier))
    with pytest.raises(EvimoodError, match="differ from these in version"):
        offer(people(40), direction=4)


def test_summed_statistics_equal_a_discriminant_of_the_pooled_data():
    generator, labels = np.random.default_rng(0), np.arange(40) % 2
    samples = [
        labelled_rows(generator.normal(n, 1, (40, 5)) + labels[:, None], labels) for n in range(2)
    ]
    rows = np.concatenate([sample.rows for sample in samples])
    pooled = LinearDiscriminantAnalysis(solver="lsqr").fit(rows, np.tile(labels, 2))
    summed = Discriminant(shrinkage=1e-9).with_domain(samples[0]).with_domain(samples[1])
    log_odds, _ = summed.predict(labelled_rows(rows, np.tile(labels, 2)))
    np.testing.assert_allclose(expit(log_odds), pooled.predict_proba(rows)[:, 1], atol=1e-6)
