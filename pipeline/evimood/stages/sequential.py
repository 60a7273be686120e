"""The `sequential` stage: learns each order of domains in sequential.orders."""

from functools import cache

from evimood.experiments.sequential.domains import Domain
from evimood.experiments.sequential.protocol import SequentialExperiment
from evimood.experiments.sequential.summary import summarise_sequence
from evimood.experiments.visits import NotRunError
from evimood.extractors.datasets import Features
from evimood.runtime.files import replacing_folder, write_json
from evimood.runtime.layout import Study
from evimood.stages.fitting import record_not_run, run_fits, totals


def run(study: Study) -> None:
    settings = study.params.sequential
    domain = cache(lambda name: Domain(Features(study.features / name)))
    with replacing_folder(study.sequential_models) as draft:
        experiments = {}
        for order, names in settings.orders.items():
            try:
                if not names:
                    raise NotRunError("the order lists no corpus")
                domains = [domain(name) for name in names]
                experiments[order] = SequentialExperiment(domains, settings, study.store)
            except NotRunError as error:
                record_not_run(draft / order, error)
        run_fits(
            "Learning domains", [fit for own in experiments.values() for fit in own.fits], study
        )

        metrics = {}
        for order, experiment in experiments.items():
            predictions = experiment.predictions()
            experiment.save_model(draft / order / "model")
            predictions.to_parquet(draft / order / "predictions.parquet", index=False)
            summary = summarise_sequence(experiment, predictions)
            write_json(draft / order / "summary.json", summary)
            metrics[order] = totals(summary, ("balanced_accuracy", "forgetting"))
    write_json(study.metrics("sequential"), metrics)
