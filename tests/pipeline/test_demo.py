"""The demo through `dvc repro`, with the default network and fewer folds."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import evimood
from support.studies import command, repro, set_params, stages_run


@pytest.fixture(scope="module")
def demo(tmp_path_factory, shared_store):
    folder = evimood.init(tmp_path_factory.mktemp("demo"), demo=True)
    changes = {"severity.folds": 3, "severity.inner_folds": 2, "runtime.store": str(shared_store)}
    set_params(folder, changes)
    repro(folder)
    return folder


def relative_errors(folder):
    rows = pd.read_parquet(folder / "models/severity/interviews-en/predictions.parquet")
    errors = (rows.estimate - rows.score).abs().groupby(rows.method).mean()
    return errors / errors["median"]


def test_the_models_find_the_planted_link(demo):
    assert relative_errors(demo)[["evidep", "evimood"]].max() <= 0.7
    shown = json.loads(command(demo, "dvc", "metrics", "show", "--json"))[""]["data"]
    sequence = shown["reports/metrics/sequential.json"]["data"]["main"]
    assert min(sequence[method]["balanced_accuracy"] for method in ("evimood", "udil-dd")) > 0.7


def test_features_open_in_pandas_as_they_are(demo):
    folder = demo / "features" / "interviews-en"
    recordings = set(pd.read_parquet(folder / "manifest.parquet").recording)
    assert set(pd.read_parquet(folder / "quality.parquet").status) == {"ok"}
    for kind in ("voice", "face", "appearance", "text"):
        rows = pd.read_parquet(folder / kind)
        assert list(rows.columns[:2]) == ["recording", "time"]
        assert set(rows.recording) == recordings


def test_the_report_has_its_figures_and_says_that_it_is_synthetic(demo):
    page = (demo / "reports" / "index.html").read_text(encoding="utf-8")
    assert "The data is synthetic" in page
    assert "The model beats that guess" in page
    assert page.count("<svg") == 4 + 4 + 5
    assert not re.search(r'(src|href)="(?!#)', page)
    assert "tired and empty" not in page


def test_a_second_run_does_nothing(demo):
    assert stages_run(repro(demo)) == {"scan"}


def test_with_shuffled_scores_the_models_are_level_with_the_median(demo, tmp_path):
    shuffled = evimood.init(tmp_path, demo=True)
    (shuffled / "params.yaml").write_text((demo / "params.yaml").read_text())
    table = pd.read_csv(demo / "demo" / "interviews-en.csv")
    table["score"] = np.random.default_rng(0).permutation(table.score)
    table.to_csv(shuffled / "demo" / "interviews-en.csv", index=False)
    assert "0 extracted, 540 reused, 0 failed" in repro(shuffled, "severity")
    assert relative_errors(shuffled).between(0.9, 1.15).all()
