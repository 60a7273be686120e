"""Learns each order of domains, and runs the chosen analyses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from evimood.errors import EvimoodError
from evimood.evaluation.sequential.plan import SequentialPlan
from evimood.evaluation.sequential.protocol import SAVED_AS, Order
from evimood.evaluation.sequential.results import OrderResults
from evimood.evaluation.sequential.summary import summarise_order
from evimood.evaluation.user_methods import user_methods
from evimood.extraction.published import Features
from evimood.extractors.recipes import differing_fields
from evimood.extractors.text.extractor import Text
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
    encoder = _text_encoder(study) if settings.top_layers else MBERT.folder
    with using(study.store):
        plan = SequentialPlan(
            lambda name: Features(study.features / name), settings, study.store, methods, encoder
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


def _text_encoder(study: Study) -> str:
    """Its folder. The token ids of features from elsewhere would mean nothing to another one."""
    text = Text.from_study(study)
    for pinned in text.weights:
        fetch(pinned, study.weights)
    for name in {name for order in study.params.sequential.orders.values() for name in order}:
        recipe = Features(study.features / name).recipes.get(text.name)
        if recipe and "weights" in differing_fields(recipe, text.recipe):
            remedy = Text.from_recipe(recipe).weights_remedy
            raise EvimoodError(f"sequential.top_layers: {name} has another text encoder. {remedy}.")
    return str(text.model_path)


def _write(order: Order, results: OrderResults, folder: Path) -> None:
    for method, name in SAVED_AS.items():
        model = order.model(method)
        model.save(folder / name)
        write_sequential_card(folder / name, model.description, results)
    order.predictions.to_parquet(folder / "predictions.parquet", index=False)
    write_results(folder / "summary.json", results)
