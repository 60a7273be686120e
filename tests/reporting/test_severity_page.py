import pytest

from evimood.evaluation.severity.summary import summarise_severity
from evimood.reporting.blocks import Figure, Table
from evimood.reporting.severity import page
from evimood.reporting.severity.results import SeverityResults
from evimood.settings.severity import SeveritySettings
from support.features import finished_severity, people, planted_features


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    features = planted_features(folder / "features" / "own", people(30, tested=10), ["face"])
    settings = SeveritySettings(
        inner_folds=2,
        **dict.fromkeys(("ablations", "sweeps", "interval_methods"), "all"),
        missing_rates=True,
        segments={"seconds": 2, "test": 1},
        network={"width": 8},
        training={"updates": 1},
    )
    experiment = finished_severity(folder, [features], settings)
    return summarise_severity(experiment), experiment.held_out.predictions


def drawn(summary, predictions):
    blocks = list(page.blocks([SeverityResults("own", summary, predictions)], {}))
    assert "not run" not in str(blocks)
    return {own.name.removeprefix("own-"): own for own in blocks if isinstance(own, Table | Figure)}


def test_every_table_and_figure_of_the_paper_has_its_counterpart(everything):
    found = drawn(*everything)
    rows = [len(found[f"ablations-{number}"].rows) for number in ("iv", "v", "vi")]
    assert (rows, len(found["intervals"].rows)) == ([8, 9, 3], 11)
    figures = ("quartiles", "sparsification", "densities", "disentanglement", "sweeps", "missing")
    assert [len(found[name].panels) for name in figures] == [2, 2, 4, 1, 4, 3]
    assert "ublished" not in str([own for own in found.values() if isinstance(own, Table)])


def test_the_paper_preset_shows_the_published_figures_as_such(everything):
    summary, predictions = everything
    as_paper = {"format": "avec2014", "settings": summary["settings"] | {"preset": "paper"}}
    found = drawn(summary | as_paper, predictions)
    assert found["error"].rows[-1][:3] == ["EviDep, as published", 5.02, 6.80]
    assert found["ablations-iv"].rows[-1][-2:] == [5.11, 6.98]
    assert found["intervals"].columns[-1].title == "Published width"
