"""The `severity` stage: trains and tests on each corpus in severity.corpora."""

from pathlib import Path

from evimood.experiments.severity.protocol import SeverityExperiment
from evimood.experiments.severity.summary import summarise_severity
from evimood.experiments.visits import NotRunError
from evimood.extractors.datasets import Features
from evimood.runtime.files import replacing_folder, write_json
from evimood.runtime.layout import Study
from evimood.stages.fitting import record_not_run, run_fits, totals


def run(study: Study) -> None:
    settings = study.params.severity
    with study.store.scratch() as scratch, replacing_folder(study.severity_models) as draft:
        experiments = {}
        for name in settings.corpora:
            try:
                features = Features(study.features / name)
                experiments[name] = SeverityExperiment(
                    features, settings, study.store, Path(scratch)
                )
            except NotRunError as error:
                record_not_run(draft / name, error)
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
