"""The `severity` stage: trains and tests on each of severity.corpora and severity.transfers."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from evimood.experiments.jobs import Job
from evimood.experiments.severity.protocol import SeverityExperiment
from evimood.experiments.severity.summary import summarise_severity
from evimood.experiments.visits import NotRunError
from evimood.extractors.appearance.choosing import Backbone, choose_backbone
from evimood.extractors.datasets import Features
from evimood.extractors.recipes import needed_weights
from evimood.reporting.cards import write_card
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing
from evimood.runtime.progress import say
from evimood.runtime.usage import using
from evimood.runtime.weights import fetch
from evimood.stages.fitting import record_not_run, run_phases, totals

_TOTALS = ("mae", "rmse", "ccc", "r2", "coverage", "width", "auroc", "brier")


def run(study: Study) -> None:
    settings, backbone = study.params.severity, _backbone_to_tune(study)
    with using(study.store), study.store.scratch() as scratch:
        experiments, not_run = {}, {}
        for name, corpora in settings.studies.items():
            try:
                features = [Features(study.features / corpus) for corpus in corpora]
                experiments[name] = SeverityExperiment(
                    features, settings, study.store, Path(scratch) / name, backbone
                )
            except NotRunError as error:
                not_run[name] = str(error)
        phases: dict[str, list[Job]] = defaultdict(list)
        for title, jobs in (phase for own in experiments.values() for phase in own.phases.items()):
            phases[title] += jobs
        run_phases("severity", phases.items(), study)
        summaries = {name: summarise_severity(own) for name, own in experiments.items()}

        with publishing(study, study.severity_models) as draft:
            for name, reason in not_run.items():
                record_not_run(draft / name, reason)
            for name, experiment in experiments.items():
                _write(experiment, summaries[name], draft / name)
    metrics = {name: totals(summary, _TOTALS) for name, summary in summaries.items()}
    with publishing(study, study.reports, ["plots", "metrics/severity.json"]) as draft:
        write_json(draft / "metrics" / "severity.json", metrics)
        (draft / "plots").mkdir()
        for name, summary in summaries.items():
            _write_curve(summary, draft / "plots" / f"{name}.csv")


def _write(experiment: SeverityExperiment, summary: dict[str, Any], folder: Path) -> None:
    experiment.model.save(folder / "model")
    write_card(folder / "model", summary)
    experiment.held_out.predictions.to_parquet(folder / "predictions.parquet", index=False)
    write_json(folder / "summary.json", summary)
    if summary["calibration_subjects"] < summary["subjects_needed"]:
        say(
            f"{folder.name}: a {summary['nominal_coverage']:.1%} interval needs "
            f"{summary['subjects_needed']} training subjects, and there are "
            f"{summary['calibration_subjects']}, so it is the whole scale. Lower severity.coverage."
        )


def _write_curve(summary: dict[str, Any], path: Path) -> None:
    """For `dvc plots`: the mean over the saved model's networks, checkpoint by checkpoint."""
    curves = pd.concat(pd.DataFrame(own).drop(columns="best") for own in summary["curves"])
    curves.groupby(level=0).mean().round(4).to_csv(path, index=False)


def _backbone_to_tune(study: Study) -> Backbone | None:
    if not study.params.severity.fine_tuning.enabled:
        return None
    backbone = choose_backbone(study)
    for weights in needed_weights(backbone.recipe):
        fetch(weights, study.weights)
    return backbone
