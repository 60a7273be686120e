"""`evimood learn`: continues a sequential model from its folder alone."""

from dataclasses import dataclass
from pathlib import Path

from evimood.datasets.domains import fewest_in_a_class
from evimood.errors import EvimoodError
from evimood.estimators.sequential.inputs import is_too_small
from evimood.estimators.sequential.model import SequentialModel
from evimood.evaluation.eligibility import NotRunError
from evimood.evaluation.sequential.domains import Domain
from evimood.inference.answers import open_model
from evimood.inference.corpus import current_features, new_folder
from evimood.reporting.cards import write_sequential_card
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
    folder, description = new_folder(out, opened), before.description
    features = current_features(opened, corpus, description.recipes)
    by_recording = {"by_recording": opened.params.sequential.by_recording}
    try:
        domain = Domain(features, description.settings.model_copy(update=by_recording))
        after = continued(before, domain)
    except NotRunError as error:
        raise EvimoodError(f"Cannot learn {corpus}: {error}.") from None
    with creating_folder(folder) as draft:
        after.save(draft)
        write_sequential_card(draft, after.description)
    test = domain.dataset[domain.is_held_out(description.seed)]
    accuracies = [
        balanced_accuracy(test.labels, stage.classifier().predict_proba(test)[:, 1])
        for stage in (before, after)
    ]
    return Learned(folder, [d.name for d in after.description.domains], len(test), *accuracies)


def continued(model: SequentialModel, domain: Domain) -> SequentialModel:
    """After the training subjects of one more domain, chosen as a study would choose them."""
    description, protection = model.description, model.description.settings.protection
    if name := model.learned_as(domain.features):
        raise EvimoodError(
            f"The model has already learned {domain.name}, as '{name}'. Learning it twice "
            "would count its people twice. Choose another corpus."
        )
    is_held_out = domain.is_held_out(description.seed)
    train, test = domain.dataset[~is_held_out], domain.dataset[is_held_out]
    if description.method == "evimood" and is_too_small(train, protection):
        raise EvimoodError(
            f"{domain.name} has {fewest_in_a_class(train.subjects, train.labels)} training "
            "subjects with one of the labels, and their privacy needs "
            f"{protection.least_per_class}. Add subjects."
        )
    classifier = model.classifier().partial_fit(train)
    learned = domain.as_learned(train, test, classifier.predict_proba(test)[:, 1])
    changes = {
        "domains": [*description.domains, learned],
        "layout": list(classifier.layout_.units),
        "recipes": classifier.recipes_,
        "transcription": description.transcription or domain.features.transcript_recipe,
        "diarized": description.diarized or domain.features.is_diarized,
    }
    return SequentialModel(
        description.model_copy(update=changes), classifier.layout_, classifier.tensors()
    )
