"""The `severity` stage: trains and tests on each of severity.corpora and severity.transfers."""

from evimood.runtime.files import make_folder, write_json, write_text
from evimood.runtime.layout import Study
from evimood.runtime.pool import reusing_workers
from evimood.stages.inputs import severity_steps
from evimood.stages.reconciling import list_models, remove_departed_experiments
from evimood.stages.steps import Step, run_due


def run(study: Study) -> None:
    *experiments, gathering = severity_steps(study)
    with reusing_workers():
        run_due(experiments, gathering, _train)
    remove_departed_experiments(study)
    make_folder(study.severity_models)  # an earlier dvc.yaml expects it, even if it is empty
    receipts = {step.part: receipt for step in experiments if (receipt := step.receipt())}
    with gathering.publishing() as draft:
        totals = {name: receipt.totals for name, receipt in receipts.items() if receipt.totals}
        write_json(draft / "metrics" / "severity.json", totals)
        (draft / "plots").mkdir()
        for name, receipt in receipts.items():
            if receipt.curve:
                write_text(draft / "plots" / f"{name}.csv", receipt.curve)
    list_models(study)


def _train(step: Step) -> None:
    from evimood.stages.training.severity import train  # slow to import

    with (
        train(step.study, step.part, step.name) as trained,
        step.publishing(trained.totals, trained.curve) as draft,
    ):
        trained.write(draft / step.part)
