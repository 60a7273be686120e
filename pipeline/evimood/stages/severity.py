"""The `severity` stage: trains and tests on each of severity.corpora and severity.transfers."""

from evimood.runtime.files import write_json, write_text
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing
from evimood.stages.training.severity import train


def run(study: Study) -> None:
    with (
        train(study, list(study.params.severity.studies), "severity") as experiments,
        publishing(study, study.severity_models) as draft,
    ):
        for name, trained in experiments.items():
            trained.write(draft / name)
    metrics = {name: trained.totals for name, trained in experiments.items() if trained.totals}
    with publishing(study, study.reports, ["plots", "metrics/severity.json"]) as draft:
        write_json(draft / "metrics" / "severity.json", metrics)
        (draft / "plots").mkdir()
        for name, trained in experiments.items():
            if trained.curve:
                write_text(draft / "plots" / f"{name}.csv", trained.curve)
