"""The `severity` stage: trains and tests on each corpus in severity.corpora."""

from pathlib import Path

from evimood.experiments.severity.protocol import SeverityExperiment
from evimood.experiments.severity.summary import summarise_severity
from evimood.experiments.visits import NotRunError
from evimood.extractors.appearance.choosing import Backbone, choose_backbone
from evimood.extractors.datasets import Features
from evimood.extractors.recipes import needed_weights
from evimood.runtime.files import replacing_folder, write_json
from evimood.runtime.layout import Study
from evimood.runtime.weights import fetch
from evimood.stages.fitting import record_not_run, run_fits, totals


def run(study: Study) -> None:
    settings = study.params.severity
    backbone = _backbone_to_tune(study)
    with study.store.scratch() as scratch, replacing_folder(study.severity_models) as draft:
        experiments = {}
        for name in settings.corpora:
            try:
                features = Features(study.features / name)
                experiments[name] = SeverityExperiment(
                    features, settings, study.store, Path(scratch), backbone
                )
            except NotRunError as error:
                record_not_run(draft / name, error)
        if backbone:
            tunings = [tuning for own in experiments.values() for tuning in own.tunings]
            run_fits("Fine-tuning ResNet-50", tunings, study)
        run_fits(
            "Training EviDep", [fit for own in experiments.values() for fit in own.fits], study
        )

        metrics = {}
        for name, experiment in experiments.items():
            predictions, model = experiment.results()
            model.save(draft / name / "model")
            predictions.to_parquet(draft / name / "predictions.parquet", index=False)
            summary = summarise_severity(experiment, predictions)
            write_json(draft / name / "summary.json", summary)
            metrics[name] = totals(summary, ("mae", "rmse", "ccc", "coverage", "width"))
    write_json(study.metrics("severity"), metrics)


def _backbone_to_tune(study: Study) -> Backbone | None:
    if not study.params.severity.fine_tuning.enabled:
        return None
    backbone = choose_backbone(study)
    for weights in needed_weights(backbone.recipe):
        fetch(weights, study.weights)
    return backbone
