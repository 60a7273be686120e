"""`evimood learn`: continues a sequential model from its folder alone."""

from dataclasses import dataclass
from pathlib import Path

from evimood.errors import EvimoodError
from evimood.evaluation.sequential.domains import Domain
from evimood.evaluation.sequential.model import SequentialModel
from evimood.evaluation.visits import NotRunError
from evimood.inference.answers import open_model
from evimood.inference.corpus import current_features, new_folder
from evimood.reporting.cards import write_card
from evimood.reporting.wording import counted
from evimood.runtime.files import creating_folder
from evimood.runtime.layout import Study
from evimood.statistics.metrics import balanced_accuracy


@dataclass(frozen=True)
class Learned:
    folder: Path
    domains: list[str]
    held_out_visits: int
    before: float  # balanced accuracy on those
    after: float

    def __str__(self) -> str:
        return (
            f"Learned {self.domains[-1]}. On its "
            f"{counted(self.held_out_visits, 'held-out visit')}, balanced accuracy went from "
            f"{self.before:.2f} to {self.after:.2f}.\nThe model of {', '.join(self.domains)} is "
            f"in {self.folder}"
        )


def learn(model: str | Path, corpus: str, out: str | Path, study: str | Path = ".") -> Learned:
    """Learns the corpus's training subjects with the model's settings, and tests on the rest."""
    opened, before = Study.open(study), open_model(model)
    if not isinstance(before, SequentialModel):
        raise EvimoodError(f"{model} holds a severity model. Give one from models/sequential.")
    folder, features = new_folder(out, opened), current_features(opened, corpus, before.recipes)
    by_recording = {"by_recording": opened.params.sequential.by_recording}
    try:
        domain = Domain(features, before.method.settings.model_copy(update=by_recording))
        after = before.continued(domain)
    except NotRunError as error:
        raise EvimoodError(f"Cannot learn {corpus}: {error}.") from None
    with creating_folder(folder) as draft:
        after.save(draft)
        write_card(draft)
    tested = domain.visits[domain.is_held_out(before.seed)]
    labels = tested.label.to_numpy(int)
    scores = [
        balanced_accuracy(labels, own.predict(features, tested)[0]) for own in (before, after)
    ]
    return Learned(folder, [own["name"] for own in after.domains], len(tested), *scores)
