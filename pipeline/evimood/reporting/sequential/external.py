"""The page of `evimood evaluate` for a sequential model."""

from collections.abc import Iterator

from evimood.estimators.sequential.model import SequentialDescription
from evimood.evaluation.sequential.results import UNDEFINED_LABEL, ExternalResults
from evimood.reporting.blocks import Block, Paragraph, Table, count, share, text
from evimood.reporting.evaluation import declined
from evimood.reporting.sequential.names import shown_name, spelled_out
from evimood.reporting.sequential.tables import BALANCED_ACCURACY, MEASURES, PER_DOMAIN
from evimood.reporting.wording import BRACKETS, VERDICTS, counted, listed, p_is, with_ci
from evimood.statistics.significance import ALPHA, FEWEST_FOR_VERDICT


def blocks(name: str, results: ExternalResults, model: SequentialDescription) -> Iterator[Block]:
    yield Paragraph(_finding(name, results, model))
    yield from declined(name, results.declined, results.offered_visits)
    method = spelled_out("udil-dd") if model.method == "udil-dd" else shown_name(model.method)
    label = (
        f"What label 1 means in {name} is not stated: set `corpora.{name}.label_means`."
        if results.label == UNDEFINED_LABEL
        else f"In {name}, label 1 means {results.label}."
    )
    yield Paragraph(f"The model's method is {method}. {label} {BALANCED_ACCURACY}", "quiet")
    genders = [title for title in results.groups if title.endswith(" subjects")]
    if len(genders) < 2:
        yield Paragraph(
            f"**Fairness was not checked**, because {'only one' if genders else 'no'} gender was "
            "recorded. A table of your own can give it in a `gender` column.",
            "quiet",
        )
    yield Table(
        f"{name}-measures",
        "Every measure",
        f"{MEASURES} {BRACKETS}",
        [text("Group"), count("Visits"), *map(share, PER_DOMAIN.values())],
        [
            [title, group.visits, *(getattr(group, key) for key in PER_DOMAIN)]
            for title, group in results.groups.items()
        ],
    )


def _finding(name: str, results: ExternalResults, model: SequentialDescription) -> str:
    comparison = results.against_chance
    if comparison is None:
        return (
            f"**There is no verdict**, because every answered visit of {name} has the same label. "
            "A test needs both."
        )
    subjects = counted(comparison.subjects, "subject")
    accuracy = (
        f"After learning {listed(domain.name for domain in model.domains)}, its balanced accuracy "
        f"on {name} is {with_ci(results.groups['everyone'].balanced_accuracy)}, where chance is "
        "0.50."
    )
    if comparison.verdict == "too few":
        return (
            f"**There is no verdict**, because the model answered for only {subjects}, and a "
            f"verdict needs {FEWEST_FOR_VERDICT}. {accuracy}"
        )
    return (
        f"The model **{VERDICTS[comparison.verdict]} chance** on {subjects} "
        f"({p_is(comparison.p)}). {accuracy} Its probabilities "
        f"{'follow' if results.signal_p <= ALPHA else 'do not clearly follow'} the labels "
        f"({p_is(results.signal_p)})."
    )
