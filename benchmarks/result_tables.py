"""The severity tables of docs/results.md. Each function yields a header, and then the rows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score
from text_rivals import RIVALS, estimates

from evimood.datasets.visits import VisitDataset
from evimood.evaluation.severity.results import SeverityResults
from evimood.extraction.published import Features
from evimood.settings.ablations import EVIDEP_ABLATIONS, INTERVAL_METHODS
from evimood.settings.severity import BASELINES
from evimood.statistics.bootstrap import mean_with_interval, resampled, with_interval
from evimood.statistics.metrics import correlation

_ENCODERS = {"sentences": "mpnet", "default": "mBERT"}
_TITLES = {
    **{"mmpsy": "MMPsy", "pdch": "PDCH", "eatd": "EATD", "emodb": "EmoDB"},
    **{"first-impressions": "First Impressions", "depseverity-en": "Depression severity"},
    **{"depsign-en": "DepSign", "tweets-bn": "Bengali tweets", "cairodep-ar": "CairoDep"},
}
_MOST_ILL = 15


@dataclass
class Run:
    """One corpus of one study."""

    study: Path
    corpus: str

    @property
    def folder(self):
        return self.study / "models" / "severity" / self.corpus

    @cached_property
    def results(self):
        return SeverityResults.model_validate_json((self.folder / "summary.json").read_bytes())

    @property
    def methods(self):
        return self.results.methods

    @property
    def metric(self):
        return "brier" if self.results.scale.is_label else "mae"

    def rows(self, method):
        rows = pd.read_parquet(self.folder / "predictions.parquet")
        return rows[rows.method == method].sort_values(["subject", "visit"], ignore_index=True)

    @cached_property
    def errors(self):
        """Absolute, by method, with the rivals that run outside Evimood."""
        ours = self.rows("evimood")
        visits = VisitDataset.from_features(Features(self.study / "features" / self.corpus))
        visits = visits[pd.Index(visits.groups).get_indexer(ours.subject)]
        by_method = {f"`{m}`": self.rows(m).estimate for m in ("evimood", "evidep", "ridge")}
        for title, inputs_of in RIVALS.items():
            by_method[title] = estimates(inputs_of, visits, ours.fold.to_numpy())
        by_method["`median`"] = self.rows("median").estimate
        return pd.DataFrame(by_method).sub(ours.score, axis=0).abs().set_index(ours.subject)


def _number(value, digits=2):
    return f"{round(value, digits) + 0:.{digits}f}".replace("-", "−")


def _ranged(estimate, digits=2):
    return "{} ({} to {})".format(*(_number(value, digits) for value in estimate))


def _digits(run):
    return 3 if run.metric == "brier" else 2


def mmpsy(runs):
    yield "Method", *(f"{h} with {e}" for e in _ENCODERS.values() for h in ("MAE", "Gain"))
    tables = [runs[study, "mmpsy"].errors for study in _ENCODERS]
    for method in tables[0]:
        cells = []
        for errors in tables:
            gains, subjects = errors[method] - errors["`evimood`"], errors.index.to_numpy(str)
            gain = _ranged(mean_with_interval(gains.to_numpy(), subjects)) if gains.any() else ""
            cells += [_number(errors[method].mean()), gain]
        yield method, *cells


def corpora(runs):
    yield (
        *("Corpus", "Text encoder", "`evimood`", "`evidep`", "`median`", "Best baseline"),
        *("Gain over it", "`signal_p`", "Coverage", "Width"),
    )
    for corpus, title in _TITLES.items():
        for study, encoder in _ENCODERS.items():
            if not (run := runs.get((study, corpus))):
                continue
            ours, digits = run.methods["evimood"], _digits(run)
            losses = {name: m.figure(run.metric).value for name, m in run.methods.items()}
            baselines = (name for name in losses if name in BASELINES or name.startswith("ridge/"))
            best = min(baselines, key=losses.get)
            interval = [f"{ours.coverage.value:.0%}", _number(ours.width.value, 1)]
            yield (
                *(title, encoder if "text" in run.results.modalities else ""),
                *(_number(losses[name], digits) for name in ("evimood", "evidep", "median")),
                f"`{best}`, {_number(losses[best], digits)}",
                _ranged(ours.gain(best, run.metric), digits),
                f"{ours.signal_p:.2g}",
                *(interval if run.metric == "mae" else ["", ""]),
            )


def detection(runs):
    run = runs["sentences", "mmpsy"]
    yield (
        *("Method", "AUROC", "Sensitivity", "Specificity", "Positive calls that were right"),
        *("Coverage", f"Coverage from {_MOST_ILL} up"),
    )
    for name in "evimood", "evidep", "ridge", "baseline/length":
        method, rows = run.methods[name], run.rows(name).query(f"score >= {_MOST_ILL}")
        yield (
            f"`{name}`",
            *(_ranged(method.figure(key)) for key in ("auroc", "sensitivity", "specificity")),
            *(f"{method.figure(key).value:.0%}" for key in ("ppv", "coverage")),
            f"{rows.score.between(rows.low, rows.high).sum()} of {len(rows)}",
        )


def uncertainty(runs):
    yield (
        *("Method", "Text encoder", "Rank correlation", "AUSE", "AUSE at random"),
        "MAE in the most and least certain quarter",
    )
    for study, encoder in _ENCODERS.items():
        run = runs[study, "mmpsy"]
        for name, ranking in run.results.error_by_uncertainty.items():
            quarters = (_number(ranking.quartiles[n].value) for n in (0, -1))
            yield (
                *(f"`{name}`", encoder, _ranged(_rank_correlation(run.rows(name)))),
                *(_number(ranking.ause), _number(ranking.random_ause), " and ".join(quarters)),
            )


def _rank_correlation(rows):
    ranks = rankdata(rows.aleatoric + rows.epistemic), rankdata(abs(rows.estimate - rows.score))
    draws = resampled(lambda weights: correlation(*ranks, weights), rows.subject.to_numpy(str))
    return with_interval(draws["correlation"])


def speech(runs):
    yield "Features", "`evimood`", "Its gain over `voice`", "`ridge`", "`evidep`"
    voice = _aurocs(runs["default", "emodb"])
    titles = {"whisper": "`speech`, whisper-base", "wav2vec2": "`speech`, wav2vec2-base-960h"}
    for study, title in ({"default": "`voice`"} | titles).items():
        run = runs[study, "emodb"]
        gain = _ranged(with_interval(_aurocs(run) - voice), 3) if study in titles else ""
        others = (_number(run.methods[name].auroc.value, 3) for name in ("ridge", "evidep"))
        yield title, _ranged(run.methods["evimood"].auroc, 3), gain, *others


def _aurocs(run):
    rows = run.rows("evimood")

    def statistics(weights):
        each = (roc_auc_score(rows.score, rows.probability, sample_weight=w) for w in weights)
        return {"auroc": np.fromiter(each, float)}

    return resampled(statistics, rows.subject.to_numpy(str))["auroc"]


def _paper(runs):
    return runs["paper", "mmpsy"], runs["paper", "emodb"]


def ablations(runs):
    yield "Network", "MMPsy, MAE", "Loss from the change", "EmoDB, Brier", "Loss from the change"
    for name in "evidep", *(f"evidep/{ablation}" for ablation in EVIDEP_ABLATIONS):
        cells = []
        for run in _paper(runs):
            method, change = run.methods[name], ""
            if gain := method.gain("evidep", run.metric):
                verdict = method.gain_over["evidep"].verdict
                change = _ranged((-gain.value, -gain.high, -gain.low), _digits(run))
                change += f", **{verdict}**" * (verdict in {"better", "worse"})
            cells += [_number(method.figure(run.metric).value, _digits(run)), change]
        yield f"`{name.removeprefix('evidep/')}`", *cells


def intervals(runs):
    headings = ("coverage", "width", "interval score")
    yield "Method", *(f"{corpus}, {h}" for corpus in ("MMPsy", "EmoDB") for h in headings)
    for name in "evimood", "evidep", *INTERVAL_METHODS:
        cells = []
        for method in (run.methods[name] for run in _paper(runs)):
            sizes = method.width.value, method.interval_score.value
            cells += [f"{method.coverage.value:.0%}", *map(_number, sizes)]
        yield f"`{name}`", *cells


def missing_input(runs):
    names = ("evimood", "evidep", "evidep/deterministic")
    titles = ("`evimood`", "`evidep`", "`deterministic`")
    yield (
        "Corpus",
        "Removed",
        *(f"MAE of {t}" for t in titles),
        *(f"Epistemic variance of {t}" for t in titles[:2]),
    )
    for run in _paper(runs):
        for removed in run.results.missing_rates[::3]:
            yield (
                *(_TITLES[run.corpus], f"{removed.rate:.0%}"),
                *(_number(removed.methods[name].mae, _digits(run)) for name in names),
                *(_number(removed.methods[name].epistemic, _digits(run)) for name in names[:2]),
            )


TABLES = [mmpsy, corpora, detection, uncertainty, speech, ablations, intervals, missing_input]
