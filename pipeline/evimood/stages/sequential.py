"""The `sequential` stage: learns each order of domains, and runs the chosen analyses."""

from pathlib import Path
from typing import Any

from evimood.experiments.sequential.plan import SequentialPlan
from evimood.experiments.sequential.protocol import Order
from evimood.experiments.sequential.summary import summarise_order
from evimood.extractors.datasets import Features
from evimood.reporting.cards import write_card
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.outputs import publishing
from evimood.runtime.usage import using
from evimood.runtime.weights import MBERT, fetch
from evimood.stages.fitting import record_not_run, run_phases, totals

_TOTALS = ("balanced_accuracy", "forgetting", "auroc")


def run(study: Study) -> None:
    settings = study.params.sequential
    if settings.top_layers:
        fetch(MBERT, study.weights)
    with using(study.store):
        plan = SequentialPlan(lambda name: Features(study.features / name), settings, study.store)
        run_phases("sequential", plan.phases(), study)
        summaries = {name: summarise_order(order) for name, order in plan.orders.items()}
        analyses = plan.analyses()
        with publishing(study, study.sequential_models) as draft:
            for name in settings.orders.keys() & plan.not_run.keys():
                record_not_run(draft / name, plan.not_run[name])
            for name, order in plan.orders.items():
                _write(order, summaries[name], draft / name)
            write_json(draft / "analyses.json", analyses)
    metrics = {name: totals(own, _TOTALS) for name, own in summaries.items()}
    with publishing(study, study.reports, ["metrics/sequential.json"]) as draft:
        write_json(draft / "metrics" / "sequential.json", metrics)


def _write(order: Order, summary: dict[str, Any], folder: Path) -> None:
    for method, name in ("evimood", "model"), ("udil-dd", "udil-dd"):
        order.model(method).save(folder / name)
        write_card(folder / name, summary)
    order.predictions.to_parquet(folder / "predictions.parquet", index=False)
    write_json(folder / "summary.json", summary)
