"""The `sequential` stage: learns each order of domains, and runs the chosen analyses."""

from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.pool import reusing_workers
from evimood.runtime.usage import forget_other_steps
from evimood.stages.inputs import sequential_steps
from evimood.stages.reconciling import list_models
from evimood.stages.steps import Step, run_due


def run(study: Study) -> None:
    orders, gathering = sequential_steps(study)
    with reusing_workers():
        run_due([orders], gathering, _train)
    forget_other_steps(study, orders.stage, [orders.name])
    with gathering.publishing() as draft:
        receipt = orders.receipt()
        write_json(draft / "metrics" / "sequential.json", receipt and receipt.totals)
    list_models(study)


def _train(step: Step) -> None:
    from evimood.stages.training.sequential import train  # slow to import

    with train(step.study, step.name) as (write, totals), step.publishing(totals) as draft:
        write(draft)
