from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from evimood.experiments.sequential.discriminant import Discriminant
from evimood.experiments.sequential.domains import Domain, Sample
from evimood.experiments.sequential.protocol import SequentialExperiment
from evimood.experiments.sequential.summary import summarise_sequence
from evimood.runtime.store import Store
from evimood.settings.sequential import SequentialSettings
from support.features import people, planted_features, run_here

CLASSIFIER = {"width": 16, "epochs": 20, "learning_rate": 0.01}


def finished(folder, recordings, severity=None, **settings):
    domains = [
        Domain(planted_features(folder / f"d{n}", recordings, ["text"], severity, direction=n))
        for n in range(3)
    ]
    chosen = SequentialSettings(classifier=CLASSIFIER, **settings)
    experiment = SequentialExperiment(domains, chosen, Store(folder / "store"))
    run_here(experiment.fits)
    return experiment, experiment.predictions()


def chances(predictions, method, stage):
    rows = predictions[(predictions.method == method) & (predictions.stage == stage)]
    return rows.probability.to_numpy()


def test_every_method_is_tested_on_every_domain_after_every_stage(tmp_path):
    experiment, predictions = finished(tmp_path, people(80))
    where = ["method", "seed", "stage", "domain", "subject", "visit"]
    assert list(predictions.columns) == [*where, "label", "probability", "uncertainty"]
    assert predictions.groupby(["method", "stage", "domain"]).size().tolist() == [24] * 5 * 3 * 3
    methods = summarise_sequence(experiment, predictions)["methods"]
    assert methods.pop("majority")["balanced_accuracy"] == 0.5
    for own in methods.values():
        assert np.diag(own["matrix"]).min() > 0.75
        low, high = own["balanced_accuracy_interval"]
        assert low < own["balanced_accuracy"] < high


@pytest.mark.parametrize("weight", [0, 0.4])
def test_udil_is_fine_tuning_plus_alignment_from_the_second_domain_on(tmp_path, weight):
    _, predictions = finished(tmp_path, people(40), alignment={"weight": weight})
    gaps = [
        np.abs(chances(predictions, "udil-dd", s) - chances(predictions, "fine-tune", s)).max()
        for s in (1, 2)
    ]
    assert gaps[0] == 0
    assert (gaps[1] > 1e-3) == (weight > 0)


def test_held_out_labels_change_no_prediction(tmp_path):
    original = people(30, tested=10)
    flipped = [
        replace(own, label=1 - own.label) if own.split == "test" else own for own in original
    ]
    first, second = (finished(tmp_path / n, own)[1] for n, own in [("a", original), ("b", flipped)])
    pd.testing.assert_frame_equal(first.drop(columns="label"), second.drop(columns="label"))


def test_summed_statistics_equal_a_discriminant_of_the_pooled_data():
    generator, labels = np.random.default_rng(0), np.arange(40) % 2
    samples = [Sample(generator.normal(n, 1, (40, 5)) + labels[:, None], labels) for n in range(2)]
    rows = np.concatenate([sample.embeddings for sample in samples])
    pooled = LinearDiscriminantAnalysis(solver="lsqr").fit(rows, np.tile(labels, 2))
    summed = Discriminant.of(samples[0]) + Discriminant.of(samples[1])
    chance, doubt = summed.predict(rows, shrinkage=1e-9)
    np.testing.assert_allclose(chance, pooled.predict_proba(rows)[:, 1], atol=1e-6)
    assert summed.predict(rows + np.array([30, 0, 0, 0, 0]), 1e-9)[1].min() > doubt.max()
