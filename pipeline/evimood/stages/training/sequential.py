"""Learns each order of domains, and runs the chosen analyses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evimood.evaluation.sequential.plan import SequentialPlan
from evimood.evaluation.sequential.protocol import SAVED_AS, Order
from evimood.evaluation.sequential.results import OrderResults
from evimood.evaluation.sequential.summary import summarise_order
from evimood.evaluation.user_methods import user_methods
from evimood.extraction.published import Features
from evimood.reporting.cards import write_sequential_card
from evimood.runtime.layout import Study
from evimood.runtime.usage import using
from evimood.runtime.weights import MBERT, fetch
from evimood.stages.training.fitting import record_not_run, run_phases, totals, write_results
from evimood.stages.training.trained import Totals

_TOTALS = ("balanced_accuracy", "forgetting", "auroc", "signal_p")


@contextmanager
def train(study: Study, ledger: str) -> Iterator[tuple[Callable[[Path], None], dict[str, Totals]]]:
    """What writes the whole of models/sequential into a folder, and each order's totals."""
    settings, methods = study.params.sequential, user_methods(study, "sequential")
    if settings.top_layers:
        fetch(MBERT, study.weights)
    with using(study.store):
        plan = SequentialPlan(
            lambda name: Features(study.features / name), settings, study.store, methods
        )
        run_phases(ledger, plan.phases(), study)
        results = {name: summarise_order(order) for name, order in plan.orders.items()}
        analyses = plan.analyses()

        def write(folder: Path) -> None:
            for name in settings.orders.keys() & plan.not_run.keys():
                record_not_run(folder / name, plan.not_run[name])
            for name, order in plan.orders.items():
                _write(order, results[name], folder / name)
            write_results(folder / "analyses.json", analyses)

        yield write, {name: totals(order.methods, _TOTALS) for name, order in results.items()}


def _write(order: Order, results: OrderResults, folder: Path) -> None:
    for method, name in SAVED_AS.items():
        model = order.model(method)
        model.save(folder / name)
        write_sequential_card(folder / name, model.description, results)
    order.predictions.to_parquet(folder / "predictions.parquet", index=False)
    write_results(folder / "summary.json", results)
