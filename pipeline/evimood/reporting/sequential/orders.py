"""What was found for one order of domains: the stored verdicts in words, and their picture."""

from collections.abc import Iterator

from evimood.evaluation.sequential.results import CHANCE, OrderResults
from evimood.reporting import figures
from evimood.reporting.blocks import Figure
from evimood.reporting.sequential.names import shown_name, spelled_out
from evimood.reporting.wording import (
    SITE_CLASSIFIERS,
    VERDICTS,
    counted,
    listed,
    number,
    p_is,
    with_ci,
)
from evimood.statistics.significance import FEWEST_FOR_VERDICT


def headline(order: OrderResults) -> str:
    """One verdict and its reason, for the first page."""
    ours, comparison = order.methods["evimood"], order.comparison("evimood", CHANCE)
    subjects = counted(comparison.subjects, "held-out subject")
    if comparison.verdict == "too few":
        return (
            f"**There is no verdict** on {SITE_CLASSIFIERS}: it was tested on only {subjects}, "
            f"and a verdict needs {FEWEST_FOR_VERDICT}."
        )
    opening = (
        f"**{SITE_CLASSIFIERS} {VERDICTS[comparison.verdict]} chance.** After learning "
        f"{counted(len(order.domains), 'corpus')}, its balanced accuracy on {subjects} is "
        f"{number(ours.balanced_accuracy.value)}, where guessing gives 0.50."
    )
    if comparison.verdict == "better":
        verdict = order.comparison("evimood", "udil-dd").verdict
        return f"{opening} It {VERDICTS[verdict]} the published method, UDIL-DD."
    if ours.has_signal:
        return f"{opening} Its probabilities follow the labels, but its calls could be luck."
    return f"{opening} Its answers do not clearly follow the labels."


def finding(order: OrderResults) -> str:
    ours, comparison = order.methods["evimood"], order.comparison("evimood", CHANCE)
    accuracy = f"Its mean balanced accuracy is {with_ci(ours.balanced_accuracy)}"
    if len(by_seed := ours.balanced_accuracy_by_seed) > 1:
        accuracy += (
            f", and from {number(min(by_seed))} to {number(max(by_seed))} over {len(by_seed)} seeds"
        )
    if comparison.verdict == "too few":
        return f"{headline(order)} {accuracy}."
    return (
        f"**{SITE_CLASSIFIERS} {VERDICTS[comparison.verdict]} chance** on "
        f"{counted(comparison.subjects, 'held-out subject')}. {accuracy}. Its probabilities "
        f"{'follow' if ours.has_signal else 'do not clearly follow'} the labels (corrected "
        f"{p_is(ours.corrected_signal_p)}). "
        + " ".join(_against(order, "evimood", other) for other in ("udil-dd", "pooled"))
    )


def user_findings(order: OrderResults) -> Iterator[str]:
    for name in order.settings.methods:
        method = order.methods[name]
        yield (
            f"Your method **{name}** has a mean balanced accuracy of "
            f"{with_ci(method.balanced_accuracy)}. {_against(order, name, 'udil-dd')}"
            + " It is fitted again on the earlier domains' data."
            * method.needs_old_data
        )


def concerns(order: OrderResults) -> Iterator[str]:
    by_verdict: dict[str, list[str]] = {"too few": [], "unclear": []}
    for domain in order.domains:
        if domain.too_few_to_protect:
            least = order.settings.protection.least_per_class
            yield (
                f"{domain.name} has under {least} training subjects of one label, so "
                f"{SITE_CLASSIFIERS} learned nothing from it."
            )
        elif (verdict := order.comparison("evimood", CHANCE, domain.name).verdict) in by_verdict:
            by_verdict[verdict].append(domain.name)
        if domain.shares_people:
            yield f"The official split of {domain.name} puts some people on both sides."
    if unclear := by_verdict["unclear"]:
        yield f"On {listed(unclear)}, {SITE_CLASSIFIERS} {VERDICTS['unclear']} chance."
    if small := by_verdict["too few"]:
        yield (
            f"There is no verdict for {listed(small)}, where fewer than {FEWEST_FOR_VERDICT} "
            "subjects were held out."
        )


def overview_figure(name: str, order: OrderResults) -> Figure:
    """For the first page. `name` is the order's."""
    methods = ("evimood", "udil-dd", "fine-tune", "pooled", *order.settings.methods)
    accuracies = {shown_name(m): order.methods[m].balanced_accuracy for m in methods}
    return Figure(
        f"order-{name}-overview",
        "Balanced accuracy after the last corpus",
        "Further right is better, and the dashed line is chance. Bars are 95% intervals. "
        f"{spelled_out('udil-dd')} is the published method.",
        [figures.forest("", accuracies, "Balanced accuracy", 0.5)],
    )


def summary_figure(name: str, order: OrderResults) -> Figure:
    """Accuracy beside forgetting, since a method that learns little also forgets little."""
    methods = {
        shown_name(method) + "*" * results.needs_old_data: results
        for method, results in order.main_methods.items()
    }
    accuracy = {shown: results.balanced_accuracy for shown, results in methods.items()}
    panels = [figures.forest("Accuracy: right is better", accuracy, "Balanced accuracy", 0.5)]
    if len(order.domains) > 1:
        lost = {shown: results.forgetting for shown, results in methods.items()}
        panels.append(figures.forest("Forgetting: left is better", lost, "Accuracy lost", 0))
    return Figure(
        f"order-{name}-summary",
        "Every method after the last domain",
        "Points are means over domains, and bars are 95% intervals. The dashed line is chance"
        + ", or no forgetting" * (len(panels) > 1)
        + ". A star marks a method that needs the old data.",
        panels,
    )


def _against(order: OrderResults, method: str, reference: str) -> str:
    comparison = order.comparison(method, reference)
    verdict = f"It **{VERDICTS[comparison.verdict]} {shown_name(reference)}**"
    if comparison.verdict == "too few":
        return f"{verdict}."
    gain = f"{'+' * (round(comparison.gain, 2) > 0)}{number(comparison.gain)}"
    return f"{verdict} ({gain}, corrected {p_is(comparison.corrected_p)})."
