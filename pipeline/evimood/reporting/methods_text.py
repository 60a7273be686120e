"""A methods section, written from what ran. A citation is its BibTeX key in square brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from evimood.estimators.severity.ensemble import MEASURES
from evimood.evaluation.sequential.results import OrderResults
from evimood.reporting.exports import latex_text
from evimood.reporting.feature_methods import feature_sentences
from evimood.reporting.measures.methods_text import methods_paragraph
from evimood.reporting.severity.report import SeverityReport
from evimood.reporting.stored import Stored
from evimood.reporting.wording import counted, listed, percent
from evimood.settings.methods import MethodSettings
from evimood.statistics.bootstrap import RESAMPLES
from evimood.statistics.intervals import subjects_needed
from evimood.statistics.significance import PERMUTATIONS

_CITATION = r"\[([a-z]+\d{4}|evidep|silero|mediapipe)\]"


@dataclass(frozen=True)
class Methods:
    paragraphs: list[str]

    @property
    def citations(self) -> list[str]:
        return list(dict.fromkeys(re.findall(_CITATION, " ".join(self.paragraphs))))

    def as_latex(self) -> str:
        parts = re.split(f" {_CITATION}", "\0".join(self.paragraphs))
        text = "".join(
            rf"~\cite{{{part}}}" if n % 2 else latex_text(part) for n, part in enumerate(parts)
        )
        return text.replace("\0", "\n\n") + "\n"


def methods_text(stored: Stored) -> Methods:
    opening = f"The data was processed with Evimood {version('evimood')}."
    features = [corpus.features for corpus in stored.corpora]
    paragraphs = [" ".join([opening, *feature_sentences(features)])]
    paragraphs += (methods_paragraph(report) for report in stored.measures if report.measured)
    paragraphs += map(_severity, stored.severity)
    paragraphs += (" ".join(_sequential(order)) for order in stored.orders.values())
    paragraphs.append(
        f"The models' confidence intervals are 95% percentile intervals from {RESAMPLES:,} "
        "bootstrap resamples of the held-out subjects, paired between methods. They leave out the "
        f"variation from training again. Tests used {PERMUTATIONS:,} permutations of subjects. "
        "Methods were compared by two-sided paired tests with Holm's correction [holm1979], and "
        "one was called better only if it also passed its test of signal."
    )
    return Methods(paragraphs)


def bibliography(methods: Methods) -> str:
    text = Path(__file__).with_name("references.bib").read_text(encoding="utf-8")
    entries = {re.split("[{,]", entry)[1]: entry for entry in text.strip().split("\n\n")}
    return "\n\n".join(entries[key] for key in methods.citations) + "\n"


def _severity(report: SeverityReport) -> str:
    results, settings = report.results, report.results.settings
    network, training, segments = settings.network, settings.training, settings.segments
    length = (
        counted(training.epochs, "epoch")
        if training.epochs
        else counted(training.updates, "update")
    )
    return (
        f"For {listed(results.corpora)} ({counted(results.subjects, 'subject')}), the outcome "
        f"({results.scale.title}) was estimated from {listed(results.modalities)} features, and "
        f"the model was {report.protocol}, with {counted(len(settings.seeds), 'seed')}. "
        + (
            "The official split puts some people on both sides. "
            if results.shares_people
            else "No subject was on both sides of a split. "
        )
        + f"The training subjects were divided into {settings.inner_folds} inner folds, "
        "and for each an "
        "EviDep network [evidep] with evidential outputs [amini2020], of width "
        f"{network.width}, was trained on the others for {length} (Adam, learning rate "
        f"{training.learning_rate:g}, batches of {training.batch_size}) on "
        f"{segments.seconds:.3g} s segments at {segments.steps_per_second:g} "
        f"Hz{', after fine-tuning the encoder on those subjects' * results.fine_tuned}. "
        "No score was oversampled, and the checkpoint with the least error on the inner fold was "
        "kept. "
        + "Sentence embeddings were averaged within each answer. " * ("text" in results.modalities)
        + "The networks' mean was blended with ridge regressions"
        + ", an elastic net on the named measures" * (MEASURES in results.blend)
        + " and the training median, with weights "
        f"from out-of-fold errors. The {percent(results.nominal_coverage)} intervals were "
        "cross-conformal [vovk2015], "
        + "equal-tailed, "
        * (results.calibration_subjects >= subjects_needed((1 + results.nominal_coverage) / 2))
        + "scaled by the evidential uncertainty and by the estimate, with each subject weighing "
        "the same [lee2023]. The primary test was a one-sided permutation test of the rank "
        "correlation between each held-out subject's mean estimate and outcome"
        + ", allowing twice the variance for cross-validation" * (not results.held_out_split)
        + "."
        + (
            " A visit was called positive above the probability at which sensitivity and "
            "specificity met in the training subjects, out of fold."
        )
        * (results.scale.cutoff is not None)
        + " Accuracy within a person was the correlation between estimates and outcomes, each "
        "centred on the subject's mean."
        * bool(results.methods["evimood"].within_person)
        + " Each site was also tested after training on the others." * bool(results.sites)
        + _user_methods(
            settings.methods, "on the same splits, each with a cross-conformal interval"
        )
    )


def _sequential(order: OrderResults) -> Iterator[str]:
    settings, names = order.settings, [domain.name for domain in order.domains]
    official = [domain.name for domain in order.domains if domain.held_out_split]
    yield (
        f"A classifier learned one domain at a time, from {listed(names)}, with "
        f"{counted(len(settings.seeds), 'seed')}."
    )
    if official:
        yield f"The corpus's own split was used for {listed(official)}."
    if len(official) < len(names):
        others = [name for name in names if name not in official]
        yield (
            f"Of {listed(others)}, {percent(settings.test_share)} of each class's subjects "
            "were held out."
        )
    others = [n for n in order.membership if n not in {"evimood", "udil-dd", *settings.methods}]
    yield (
        "Each domain contributed a class-balanced ridge classifier and its centre, with Gaussian "
        "noise such that a typical subject moved them by "
        f"{settings.protection.separation:g} standard deviations, and a visit was "
        "classified by the nearest domains. This was compared with a reconstruction of UDIL-DD "
        f"[udil2025], an evidential classifier [sensoy2018], and with {listed(others)}. Each "
        f"method tried {counted(settings.trials, 'setting')} on training subjects only."
        + _user_methods(settings.methods, "on the same splits, with no tuning")
    )
    yield (
        "Signal was tested by the ranks of each method's probabilities, with subjects' labels "
        "permuted within each domain and Holm's correction over the methods."
    )


def _user_methods(methods: dict[str, MethodSettings], how: str) -> str:
    described = [f"{name} ({method.estimator})" for name, method in methods.items()]
    return f" Also compared, {how}: {listed(described)}." * bool(methods)
