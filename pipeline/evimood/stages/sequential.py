"""The `sequential` stage: learns each order of domains, and runs the chosen analyses."""

from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing
from evimood.stages.training.sequential import train


def run(study: Study) -> None:
    with (
        train(study, "sequential") as (write, metrics),
        publishing(study, study.sequential_models) as draft,
    ):
        write(draft)
    with publishing(study, study.reports, ["metrics/sequential.json"]) as draft:
        write_json(draft / "metrics" / "sequential.json", metrics)
