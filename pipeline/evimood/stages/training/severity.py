"""Trains and tests on each of severity.corpora and severity.transfers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from evimood.evaluation.jobs import Job
from evimood.evaluation.severity.protocol import SeverityExperiment
from evimood.evaluation.severity.summary import summarise_severity
from evimood.evaluation.visits import NotRunError
from evimood.extraction.published import Features
from evimood.extractors.appearance.choosing import Backbone, choose_backbone
from evimood.extractors.recipes import needed_weights
from evimood.reporting.cards import write_card
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.runtime.usage import using
from evimood.runtime.weights import fetch
from evimood.stages.training.fitting import record_not_run, run_phases, totals
from evimood.stages.training.trained import Trained

_TOTALS = ("mae", "rmse", "ccc", "r2", "coverage", "width", "auroc", "brier")


@contextmanager
def train(study: Study, names: Sequence[str], ledger: str) -> Iterator[dict[str, Trained]]:
    """These of `severity.studies`. The store entries that they use are listed under `ledger`."""
    settings, backbone = study.params.severity, _backbone_to_tune(study)
    with using(study.store), study.store.scratch() as scratch:
        experiments, not_run = {}, {}
        for name in names:
            try:
                features = [Features(study.features / corpus) for corpus in settings.studies[name]]
                experiments[name] = SeverityExperiment(
                    features, settings, study.store, Path(scratch) / name, backbone
                )
            except NotRunError as error:
                not_run[name] = str(error)
        phases: dict[str, list[Job]] = defaultdict(list)
        for title, jobs in (phase for own in experiments.values() for phase in own.phases.items()):
            phases[title] += jobs
        run_phases(ledger, phases.items(), study)
        summaries = {name: summarise_severity(own) for name, own in experiments.items()}

        yield {
            name: Trained(partial(record_not_run, reason=why)) for name, why in not_run.items()
        } | {
            name: Trained(
                partial(_write, experiments[name], summary),
                totals(summary, _TOTALS),
                _curve(summary),
            )
            for name, summary in summaries.items()
        }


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


def _curve(summary: dict[str, Any]) -> str:
    """For `dvc plots`: the mean over the saved model's networks, checkpoint by checkpoint."""
    curves = pd.concat(pd.DataFrame(own).drop(columns="best") for own in summary["curves"])
    return curves.groupby(level=0).mean().round(4).to_csv(lineterminator="\n", index=False)


def _backbone_to_tune(study: Study) -> Backbone | None:
    if not study.params.severity.fine_tuning.enabled:
        return None
    backbone = choose_backbone(study)
    for weights in needed_weights(backbone.recipe):
        fetch(weights, study.weights)
    return backbone
