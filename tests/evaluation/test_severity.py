from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save
from sklearn.svm import SVR

import evimood
from evimood.errors import EvimoodError
from evimood.estimators.severity import training
from evimood.estimators.severity.model import SeverityModel
from evimood.evaluation import jobs
from evimood.evaluation.eligibility import NotRunError
from evimood.evaluation.severity.protocol import SeverityExperiment
from evimood.evaluation.user_methods import UserMethod
from evimood.runtime.store import Store, discard
from evimood.runtime.user_code import UserClass
from evimood.runtime.worker import Context
from evimood.settings.base import changed
from evimood.settings.severity import SeveritySettings
from support.extracting import EXTRACTORS
from support.features import finished_severity, people, planted_features, planted_visits, run_here

SETTINGS = SeveritySettings(
    folds=3,
    inner_folds=2,
    segments={"seconds": 3, "test": 3},
    network={"width": 8, "embedding_components": 6},
    training={"updates": 10, "batch_size": 8, "learning_rate": 0.01},
)
OUTPUTS = ["estimate", "low", "high", "aleatoric", "epistemic", "probability", "positive"]


def finished(folder, recordings, changes=None, **options):
    features = planted_features(folder / "features" / "clinic", recordings, **options)
    return finished_severity(folder, [features], changed(SETTINGS, changes or {}))


def verdicts(results):
    return {gain.verdict for m in results.methods.values() for gain in m.gain_over.values()}


def network_fits(experiment):
    return [fit for round_ in experiment.rounds for fit in round_.network_fits]


def test_cross_validation_holds_out_each_subject_once_with_all_their_visits(tmp_path):
    experiment = finished(tmp_path, people(15, visits=2))
    predictions = experiment.held_out.predictions
    where = ["method", "seed", "repeat", "fold", "subject", "visit", "score"]
    assert list(predictions.columns) == where + OUTPUTS
    methods = ["evimood", "evidep", "ridge", "median", "gender", "ridge/face", "ridge/text"]
    methods += ["baseline/length", "baseline/logistic"]
    assert predictions.method.value_counts().to_dict() == dict.fromkeys(methods, 30)
    assert (predictions.groupby("subject").fold.nunique() == 1).all()
    assert "007" in set(predictions.subject)
    assert predictions.estimate.between(predictions.low, predictions.high).all()
    assert (predictions.low.min(), predictions.high.max()) == (0, 24)
    for fit in network_fits(experiment):
        sides = [set(side.groups) for side in fit.sides]
        assert sum(map(len, sides)) == len(set.union(*sides)) == 15
    assert experiment.model.description.trained_on.subjects == 15


def test_a_notebook_and_a_study_get_the_same_numbers_from_the_same_classes(tmp_path):
    svr = UserMethod("severity.methods.svr", UserClass("sklearn.svm:SVR", tmp_path, ""), {"C": 3})
    visits = planted_visits(tmp_path / "features" / "clinic", people(24, tested=6))
    experiment = finished_severity(tmp_path, [visits.features], SETTINGS, methods={"svr": svr})
    by_method = dict(list(experiment.held_out.predictions.groupby("method")))
    for method, regressor in (
        ("evidep", evimood.EviDepRegressor),
        ("evimood", evimood.EvimoodRegressor),
    ):
        model = regressor.from_settings(SETTINGS, random_state=0).fit(visits[:18])
        answers = np.column_stack([model.predict(visits[18:]), model.predict_interval(visits[18:])])
        np.testing.assert_allclose(answers, by_method[method][OUTPUTS[:3]], atol=1e-6)
    in_notebook = evimood.cross_validate({"svr": SVR(C=3)}, visits, inner_folds=2).predictions
    for method, rows in in_notebook.groupby("method"):
        np.testing.assert_allclose(*(t[OUTPUTS].astype(float) for t in (rows, by_method[method])))


def test_nothing_is_fitted_on_held_out_data(tmp_path):
    original, changes = people(30, tested=8), {"interval_methods": "all"}
    true_scores = {r.recording: r.score for r in original}
    rescored = [replace(r, score=24.0) if r.split == "test" else r for r in original]
    first = finished(tmp_path / "a", original, changes)
    # Every held-out score changes, and so do the features of the last held-out person.
    second = finished(tmp_path / "b", rescored, changes, severity=true_scores | {"029_0": 500})
    tables = [
        run.held_out.predictions.query("subject != '029' and method != 'local-median'")[OUTPUTS]
        for run in (first, second)
    ]
    pd.testing.assert_frame_equal(*tables, atol=1e-5)
    for experiment, name in (first, "a"), (second, "b"):
        experiment.model.save(tmp_path / name)
    assert len({(tmp_path / name / "weights.safetensors").read_bytes() for name in "ab"}) == 1


def test_the_saved_model_gives_the_studys_own_predictions(tmp_path):
    experiment = finished(tmp_path, people(24, tested=4))
    experiment.model.save(tmp_path / "model")
    rows = experiment.held_out.predictions.query("method == 'evimood'")
    opened = SeverityModel.open(tmp_path / "model")
    forecast = opened.ensemble.forecast(opened.inputs(experiment.rounds[0].split.test))
    columns = forecast.columns(opened.ensemble.scale, 0.9, 9.5)
    np.testing.assert_allclose(pd.DataFrame(columns), rows[OUTPUTS].astype(float), atol=1e-4)
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("trained_on", ["face", "openface"])
def test_a_model_refuses_face_columns_of_the_other_origin(tmp_path, monkeypatch, trained_on):
    origins = {name: EXTRACTORS[name] for name in ("face", "openface")}
    monkeypatch.setitem(EXTRACTORS, "face", origins.pop(trained_on))
    model = finished(tmp_path, people(12, tested=2)).model
    monkeypatch.setitem(EXTRACTORS, "face", *origins.values())
    with pytest.raises(EvimoodError, match=f"from the extractor `{trained_on}`"):
        model.inputs(planted_visits(tmp_path / "other", people(2)))


def test_a_fit_is_reused_until_something_that_it_uses_changes(tmp_path):
    features = planted_features(tmp_path / "features" / "clinic", people(12, tested=2))

    def entries(name, changes):
        settings = changed(SETTINGS, changes)
        experiment = SeverityExperiment([features], settings, Store(tmp_path), tmp_path / name)
        return {fit.job.entry for fit in network_fits(experiment)}

    first = entries("first", {})
    assert first == entries("level", {"coverage": 0.8})
    for name, changes, added in [
        ("seeds", {"seeds": [0, 1]}, 3),
        ("ablation", {"ablations": ["no-gate"]}, 1),
        ("sweep", {"sweeps": ["auxiliary"]}, 4),
        ("intervals", {"interval_methods": "all", "missing_rates": True}, 6),
    ]:
        more = entries(name, changes)
        assert (len(more - first), first - more) == (added, set())
    assert not first & entries("training", {"training.updates": 11})
    assert not first & entries("modalities", {"modalities": ["text"]})


def test_too_few_subjects_are_a_stated_reason(tmp_path):
    with pytest.raises(NotRunError, match="has 5 scored subjects to train on, and needs 12"):
        finished(tmp_path, people(5))
    results = finished(tmp_path / "few", people(14, tested=4), {"coverage": 0.95}).results
    assert (results.calibration_subjects, results.subjects_needed) == (10, 19)
    assert results.methods["evimood"].width.value == 24


def test_with_a_development_split_the_papers_model_validates_on_it(tmp_path):
    recordings = people(24, tested=4)
    recordings[:6] = [replace(r, split="dev") for r in recordings[:6]]
    (only,) = finished(tmp_path, recordings).rounds
    assert only.variants["evidep"].validation.groups.tolist() == [f"00{n}" for n in range(6)]
    assert len(only.split.train) == 20


def test_a_transfer_trains_on_all_of_one_corpus_and_tests_on_all_of_another(tmp_path):
    source = planted_features(tmp_path / "a" / "source", people(40, tested=5))
    target = planted_features(tmp_path / "b" / "target", people(25, seed=1))
    results = finished_severity(tmp_path, [source, target], SETTINGS).results
    assert (results.calibration_subjects, results.tested_subjects) == (40, 25)
    assert results.methods["evimood"].gain_over["median"].mae.low > 0


def test_a_corpus_with_only_labels_is_classified(tmp_path):
    recordings = people(90, tested=40)
    severity = {r.recording: r.score for r in recordings}
    unscored = [replace(r, score=None) for r in recordings]
    experiment = finished(tmp_path, unscored, severity=severity)
    methods = experiment.results.methods
    assert methods["evimood"].auroc.value > 0.9
    assert methods["evimood"].brier.value < methods["median"].brier.value / 2
    assert experiment.held_out.predictions.probability.between(0, 1).all()


def test_with_shuffled_scores_no_method_beats_the_median(tmp_path):
    unrelated = {r.recording: r.score for r in people(90, seed=5)}
    results = finished(tmp_path, people(90), severity=unrelated).results
    assert min(method.p_value for method in results.methods.values()) > 0.05
    assert not results.signal.is_passed and "better" not in verdicts(results)


def test_a_test_group_that_scores_higher_is_no_signal(tmp_path):
    unrelated = {r.recording: r.score for r in people(90, seed=5)}
    shifted = [replace(r, score=r.score / 2 + 8 * (r.split == "test")) for r in people(90, 1, 45)]
    results = finished(tmp_path, shifted, severity=unrelated).results
    assert "better" not in verdicts(results)
    assert results.methods["evimood"].gain_over["local-median"].verdict == "worse"


@pytest.mark.parametrize(("tested", "verdict"), [(1, "too few"), (19, "too few"), (20, "better")])
def test_a_verdict_needs_twenty_subjects_however_many_visits(tmp_path, tested, verdict):
    results = finished(tmp_path, people(30 + tested, 3, tested), {"seeds": [0, 1]}).results
    ours = results.methods["evimood"]
    assert ours.gain_over["median"].verdict == verdict
    assert results.signal.is_passed == (verdict == "better")
    assert np.mean([ours.by_seed[0], ours.by_seed[1]]) == pytest.approx(ours.mae.value)


def test_the_other_intervals_have_as_many_networks_and_calibration_subjects(tmp_path):
    (only,) = finished(tmp_path, people(30, tested=4), {"interval_methods": "all"}).rounds
    for fits in only.rivals.values():
        assert [f.validation.groups.tolist() for f in fits] == [
            member.validation.groups.tolist() for member in only.members
        ]
    assert only.rivals["cdp"][0].job.entry == only.variants["evidep"].job.entry


def test_a_kind_that_only_one_visit_has_stops_nothing(tmp_path):
    def has_kind(number, kind):
        return kind == "text" or number == 0

    results = finished(tmp_path, people(20), {"folds": 2}, has_kind=has_kind).results
    assert results.tested_subjects == 20
    assert np.isfinite(results.methods["evimood"].mae.value)


def test_the_blend_picks_checkpoints_by_error_and_evidep_by_likelihood(tmp_path):
    (only,) = finished(tmp_path, people(30, tested=4), {}).rounds
    columns = {only.variants["evidep"].job.entry: 2} | {m.job.entry: 3 for m in only.members}
    for fit in only.network_fits:
        history = fit.job.read("history")
        assert history["best"] == history["curve"][:, columns[fit.job.entry]].argmin()
    assert {m.estimator.settings.training.oversampling for m in only.members} == {0}
    assert only.variants["evidep"].estimator.settings.training.oversampling == 0.5


def test_uncertainty_and_width_rise_as_input_is_removed(tmp_path):
    experiment = finished(tmp_path, people(60, tested=20), {"missing_rates": True})
    rates = experiment.results.missing_rates
    for measure in "epistemic", "width":
        whole, half, little = (getattr(rates[n].methods["evimood"], measure) for n in (0, 5, 9))
        assert whole < half < little
    assert rates[9].methods["evidep/deterministic"].mae > 0


@pytest.fixture
def fit(tmp_path):
    return finished(tmp_path, people(16, tested=2)).rounds[0].members[0]


def test_an_interrupted_fit_resumes_and_ends_the_same(fit, monkeypatch):
    whole, updates = save(fit.job.read("network")), []
    discard(fit.job.entry)
    monkeypatch.setattr(training, "_SAVE_EVERY_SECONDS", 0)

    def interrupt(share):
        if share > 0.55:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.run(Context(report=interrupt), *fit.job.task.arguments)
    jobs.run(Context(report=updates.append), *fit.job.task.arguments)
    assert min(filter(None, updates)) == 0.6
    assert save(fit.job.read("network")) == whole
    assert not fit.job.entry.with_suffix(".unfinished").exists()


def test_a_corpus_too_large_to_hold_is_streamed_to_the_same_result(fit, monkeypatch):
    held = fit.job.read("test")["estimate"]
    discard(fit.job.entry)
    monkeypatch.setattr(training, "_MOST_BYTES_HELD", 0)
    run_here([fit.job])
    np.testing.assert_allclose(fit.job.read("test")["estimate"], held, atol=1e-3)


def test_a_loss_that_is_not_a_number_stops_with_its_cause(tmp_path):
    with pytest.raises(EvimoodError, match=r"diverged\. Lower severity\.training\.learning_rate"):
        finished(tmp_path, people(16, tested=2), {"training.learning_rate": 1e12})
