import pytest

import evimood
from evimood.errors import EvimoodError
from evimood.settings.params import load_params, parse_params
from evimood.settings.presets import for_corpus
from evimood.study.creating import DEMO
from support.miniatures import MINIATURES
from support.studies import set_params

FORMATS = ("avec2014", "daic-woz", "cmdc", "eatd", "modma")
CORPORA = {f"my-{name}": {"format": name, "path": name} for name in FORMATS}


def parsed(**sections):
    return parse_params({"corpora": CORPORA, **sections}, "the test")


def test_one_change_gives_evideps_published_settings_and_a_changed_value_wins():
    chosen = {"preset": "paper", "corpora": ["my-avec2014"], "network": {"width": 64, "heads": 8}}
    params = parsed(severity=chosen | {"training": {"batch_size": 2}})
    severity = params.severity
    assert (severity.segments.steps, severity.network.width, severity.network.heads) == (
        1000,
        128,
        8,
    )
    assert (severity.training.epochs, severity.training.batch_size) == (100, 2)
    assert params.corpora["my-avec2014"].split == "official"
    assert params.features.face.frames_per_second == 30
    avec = for_corpus(severity, "avec2014", ["voice", "face", "appearance"])
    daic = for_corpus(severity, "daic-woz", ["voice", "face", "text"])
    assert (avec.modalities, avec.segments.train) == (("voice", "appearance"), "random")
    assert (daic.modalities, daic.segments.train) == (("voice", "face"), 5)
    assert avec.training.oversampling == 0 < daic.training.oversampling


def test_one_change_gives_udils_orders_and_sample_rules():
    params = parsed(sequential={"preset": "paper"})
    assert params.sequential.orders["task-3"] == ("my-eatd", "my-modma", "my-cmdc", "my-daic-woz")
    assert len(params.sequential.orders) == 4
    assert params.sequential.by_recording == ("my-cmdc",)
    assert params.corpora["my-eatd"].filters["text"].min_seconds == 3
    with pytest.raises(EvimoodError, match="at least two corpora"):
        parse_params({"sequential": {"preset": "paper"}}, "the test")


def test_a_misspelt_switch_gets_a_suggestion():
    with pytest.raises(EvimoodError, match=r"severity\.ablations.*Did you mean 'no-gate'"):
        parsed(severity={"ablations": ["nogate"]})


def test_adding_a_corpus_leaves_the_papers_orders_whole(study):
    for name in "eatd", "cmdc":
        evimood.add(name, MINIATURES[name](study / name), name, study=study)
    set_params(study, {"sequential.preset": "paper", "sequential.orders": {}})
    evimood.add("posts", DEMO / "posts-zh.csv", "table", study=study)
    assert load_params(study / "params.yaml").sequential.orders["task-1"] == ("cmdc", "eatd")


def test_the_list_that_released_studies_hold_counts_as_the_default():
    def modalities(chosen):
        severity = parsed(severity={"preset": "paper", "modalities": chosen}).severity
        return for_corpus(severity, "daic-woz", ["voice", "face", "text"]).modalities

    assert modalities(["voice", "face", "appearance", "text"]) == ("voice", "face")
    assert modalities(["voice", "text"]) == ("voice", "text")
