"""Learns each order of domains, and runs the chosen analyses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evimood.evaluation.sequential.plan import SequentialPlan
from evimood.evaluation.sequential.protocol import Order
from evimood.evaluation.sequential.summary import summarise_order
from evimood.extraction.published import Features
from evimood.reporting.cards import write_card
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.usage import using
from evimood.runtime.weights import MBERT, fetch
from evimood.stages.training.fitting import record_not_run, run_phases, totals
from evimood.stages.training.trained import Totals

_TOTALS = ("balanced_accuracy", "forgetting", "auroc")


@contextmanager
def train(study: Study, ledger: str) -> Iterator[tuple[Callable[[Path], None], dict[str, Totals]]]:
    """What writes the whole of models/sequential into a folder, and each order's totals."""
    settings = study.params.sequential
    if settings.top_layers:
        fetch(MBERT, study.weights)
    with using(study.store):
        plan = SequentialPlan(lambda name: Features(study.features / name), settings, study.store)
        run_phases(ledger, plan.phases(), study)
        summaries = {name: summarise_order(order) for name, order in plan.orders.items()}
        analyses = plan.analyses()

        def write(draft: Path) -> None:
            for name in settings.orders.keys() & plan.not_run.keys():
                record_not_run(draft / name, plan.not_run[name])
            for name, order in plan.orders.items():
                _write(order, summaries[name], draft / name)
            write_json(draft / "analyses.json", analyses)

        yield write, {name: totals(own, _TOTALS) for name, own in summaries.items()}


def _write(order: Order, summary: dict[str, Any], folder: Path) -> None:
    for method, name in ("evimood", "model"), ("udil-dd", "udil-dd"):
        order.model(method).save(folder / name)
        write_card(folder / name, summary)
    order.predictions.to_parquet(folder / "predictions.parquet", index=False)
    write_json(folder / "summary.json", summary)
