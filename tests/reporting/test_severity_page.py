from dataclasses import replace

import pytest

from evimood.reporting.blocks import Figure, Table, flattened
from evimood.reporting.severity import findings, page
from evimood.reporting.severity.report import SeverityReport
from evimood.settings.base import changed
from evimood.settings.severity import SeveritySettings
from support.features import finished_severity, people, planted_features


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    features = planted_features(folder / "features" / "clinic", people(30, tested=10), ["face"])
    settings = SeveritySettings(
        inner_folds=2,
        **dict.fromkeys(("ablations", "sweeps", "interval_methods"), "all"),
        missing_rates=True,
        segments={"seconds": 2, "test": 1},
        network={"width": 8},
        training={"updates": 1},
    )
    experiment = finished_severity(folder, [features], settings)
    return experiment.results, experiment.held_out.predictions


def drawn(results, predictions):
    blocks = list(flattened(page.blocks([SeverityReport("clinic", results, predictions)], {})))
    assert "not run" not in str(blocks)
    return {
        block.name.removeprefix("clinic-"): block
        for block in blocks
        if isinstance(block, Table | Figure)
    }


def test_every_table_and_figure_of_the_paper_has_its_counterpart(everything):
    blocks = drawn(*everything)
    rows = [len(blocks[f"ablations-{number}"].rows) for number in ("iv", "v", "vi")]
    assert (rows, len(blocks["intervals"].rows)) == ([8, 9, 3], 13)
    figures = ("quartiles", "sparsification", "densities", "disentanglement", "sweeps", "missing")
    assert [len(blocks[name].panels) for name in figures] == [2, 2, 4, 1, 4, 3]
    assert "ublished" not in str([block for block in blocks.values() if isinstance(block, Table)])


def test_the_paper_preset_shows_the_published_figures_as_such(everything):
    results, predictions = everything
    as_paper = {"format": "avec2014", "settings": changed(results.settings, {"preset": "paper"})}
    blocks = drawn(results.model_copy(update=as_paper), predictions)
    assert blocks["error"].rows[-1][:3] == ["EviDep, as published", 5.02, 6.80]
    assert blocks["ablations-iv"].rows[-1][-2:] == [5.11, 6.98]
    assert blocks["intervals"].columns[-1].title == "Published width"


def report_of(folder, recordings, **options):
    features = planted_features(folder / "features" / "clinic", recordings, ["text"], **options)
    settings = SeveritySettings(inner_folds=2, network={"width": 8}, training={"updates": 1})
    experiment = finished_severity(folder, [features], settings)
    return SeverityReport(folder.name, experiment.results, experiment.held_out.predictions)


def test_each_corpus_has_a_plain_verdict_and_the_page_one_table_of_them(tmp_path):
    unrelated = {r.recording: r.score for r in people(70, seed=5)}
    genderless = [replace(r, gender=None) for r in people(70, tested=30)]
    real = report_of(tmp_path / "real", people(70, tested=30))
    noise = report_of(tmp_path / "noise", genderless, severity=unrelated)
    small = report_of(tmp_path / "small", people(41, tested=1))
    assert "**beats guessing the median**" in findings.verdict(real)
    assert "**shows no clear signal**" in findings.verdict(noise)
    assert "There is no verdict" in findings.verdict(small)
    assert ["too wide to use" in findings.intervals(r) for r in (real, noise)] == [False, True]

    def words(report):
        blocks = flattened(page.blocks([report], {}))
        return " ".join(getattr(block, "text", getattr(block, "title", "")) for block in blocks)

    assert "beats" not in words(noise) + words(small)
    assert "by gender" in words(real) and "not checked" not in words(real)
    assert "by gender" not in words(noise) and "Fairness was not checked" in words(noise)
    across, *rest = page.blocks([real, noise, small], {})
    assert [row[2].split(";")[0] for row in across.rows] == [
        *("Signal", "No clear signal", "No verdict: too few people")
    ]
    assert [getattr(block, "anchor", "") for block in rest].count("further") == 1
