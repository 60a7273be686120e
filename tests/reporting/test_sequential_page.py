import re
from dataclasses import replace

import numpy as np
import pytest

from evimood.estimators.sequential.model import SequentialModel
from evimood.evaluation.sequential.results import CHANCE, OrderResults
from evimood.evaluation.sequential.summary import summarise_order
from evimood.inference.external_sequential import sequential_test
from evimood.reporting.blocks import Details, Figure, Table, flattened
from evimood.reporting.pages import render
from evimood.reporting.sequential import external, orders, page
from evimood.reporting.sequential.forgetting import least_forgetting
from evimood.reporting.wording import domain_caveats
from support.features import finished_sequence, people, planted_features

QUICK = {"classifier": {"width": 16, "epochs": 10, "learning_rate": 0.02}, "trials": 1}


def finished(folder, recordings, domains=2, **settings):
    corpora = [
        planted_features(folder / f"d{n}", recordings, ["text"], direction=n)
        for n in range(domains)
    ]
    return finished_sequence(folder, corpora, **QUICK | settings)


def words(blocks):
    html = render("Test", list(blocks), {}, ".").partition("</h1>")[2]
    return " ".join(re.sub(r"<(script|style).*?</\1>|<[^>]+>", " ", html, flags=re.DOTALL).split())


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    switches = {"comparisons": ["unprotected", "ewc"], "ablations": ["global-threshold"]}
    folder = tmp_path_factory.mktemp("study")
    return finished(folder, people(100), seeds=[0, 1], pairs=[["d0", "d1"]], **switches)


@pytest.fixture(scope="module")
def order(plan):
    return OrderResults.model_validate_json(summarise_order(plan.orders["main"]).model_dump_json())


def test_the_stored_tests_are_of_the_reported_figures(order):
    methods, ours = order.methods, order.methods["evimood"]
    assert ours.signal_p < 0.001 and methods["majority"].signal_p == 1
    assert np.mean(ours.balanced_accuracy_by_seed) == pytest.approx(ours.balanced_accuracy.value)
    assert np.mean(methods["ewc"].forgetting_by_seed) == pytest.approx(
        methods["ewc"].forgetting.value
    )
    assert {c.measure for c in order.comparisons} == {"balanced_accuracy", "forgetting"}
    for c in order.comparisons:
        first, second = (
            getattr(methods[m].domains.get(c.domain, methods[m]), c.measure).value
            if m != CHANCE
            else 0.5
            for m in (c.method, c.reference)
        )
        gain = second - first if c.measure == "forgetting" else first - second
        assert c.gain == pytest.approx(gain)
        assert c.corrected_p >= c.p


def test_the_page_explains_its_names_and_has_one_notice(plan, order):
    blocks = list(page.blocks({"main": order}, plan.analyses()))
    shown = words(blocks)
    for short, long in {
        "UDIL-DD": "uncertainty-aware domain incremental learning",
        "EWC": "elastic weight consolidation",
        "DANN": "domain-adversarial",
        "PRE": "precision",
        "TPR": "true positive rate",
    }.items():
        assert re.search(rf"{short}\W+(or |is |the )?{long}", shown), short
    assert shown.count("evimood") == 1
    assert "fairness was not checked" in shown and "over 2 seeds" in shown
    assert "not run" not in shown
    assert [b.anchor for b in blocks if isinstance(b, Details)].count("further") == 1
    assert "sequential.cohorts" in shown and "sequential.pairs" not in shown
    exported = [b.name for b in flattened(blocks) if isinstance(b, Table | Figure)]
    exported.append(orders.overview_figure("main", order).name)
    assert len(set(exported)) == len(exported)


def test_forgetting_is_honest_about_ties_old_data_and_learning_nothing(order):
    (least, *_), methods = order.forgets_least, order.main_methods
    ranked = [m for m in methods.values() if m.learned_earlier_domains and not m.needs_old_data]
    assert methods[least].forgetting.value == pytest.approx(min(m.forgetting.value for m in ranked))
    tied = order.model_copy(update={"forgets_least": ["evimood", "evimood/unprotected"]})
    said = least_forgetting(tied)
    assert "**Evimood sites and Evimood sites/no noise tie for forgetting least**" in said
    assert re.search(r"Pooled training \(\S+\) is not ranked, because it needs the old data", said)
    for verdict, phrase in ("better", "clearly forgets less than"), ("unclear", "due to chance"):
        comparisons = [c.model_copy(update={"verdict": verdict}) for c in order.comparisons]
        assert phrase in least_forgetting(order.model_copy(update={"comparisons": comparisons}))
    idle = order.methods["ewc"].model_copy(update={"learned_earlier_domains": False})
    with_idle = order.model_copy(update={"methods": order.methods | {"ewc": idle}})
    assert "leaves out EWC, which did not clearly learn" in least_forgetting(with_idle)


def test_the_headline_is_short_whatever_the_verdict(order, tmp_path):
    shuffled = [replace(r, label=n % 2) for n, r in enumerate(people(80))]
    noise, small = (
        summarise_order(finished(tmp_path / name, recordings, domains).orders["main"])
        for name, recordings, domains in (("noise", shuffled, 2), ("small", people(40), 1))
    )
    for results, verdict in (
        (order, "Evimood sites beats chance"),
        (noise, "does not clearly beat chance"),
        (small, "There is no verdict"),
    ):
        headline = orders.headline(results)
        assert verdict in headline and verdict in orders.finding(results)
        assert len(headline.split()) <= 45 and len(re.findall(r"\d[\d.,]*", headline)) <= 4
    assert "none clearly learned" in least_forgetting(noise)
    assert list(orders.concerns(order)) == []
    assert "fewer than 20 subjects" in " ".join(orders.concerns(small))


def test_a_saved_model_names_each_domain_where_it_showed_no_signal(plan, tmp_path):
    shuffled = [replace(r, label=n % 2) for n, r in enumerate(people(80))]
    noise = finished(tmp_path, shuffled, domains=1).orders["main"].model("udil-dd")
    noise.save(tmp_path / "model")
    (caveat,) = domain_caveats(SequentialModel.open(tmp_path / "model").description)
    assert caveat.startswith("on d0, this model failed the test of signal")
    assert domain_caveats(plan.orders["main"].model("udil-dd").description) == []


@pytest.mark.parametrize(
    ("recordings", "phrases"),
    [
        (people(60, seed=1), ["model beats chance", "PHQ-8 of 10 or more", "female subjects"]),
        (people(15, seed=1), ["There is no verdict", "only 15 subjects"]),
        ([replace(r, label=1) for r in people(30, seed=1)], ["has the same label"]),
        (
            [replace(r, label=n % 2, gender=None) for n, r in enumerate(people(60, seed=1))],
            ["does not clearly beat chance", "is not stated", "no gender was recorded"],
        ),
    ],
)
def test_evaluate_words_its_verdict(plan, tmp_path, recordings, phrases):
    model = plan.orders["main"].model("evimood")
    renamed = [replace(r, recording=f"new{r.recording}", text=r.recording) for r in recordings]
    results, _ = sequential_test(model, planted_features(tmp_path / "new", renamed, ["text"]))
    shown = words(external.blocks("new", results, model.description))
    assert [phrase for phrase in phrases if phrase not in shown] == []
    assert ("Fairness was not checked" in shown) == (recordings[0].gender is None)
