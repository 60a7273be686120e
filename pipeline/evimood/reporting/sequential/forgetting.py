"""Which method forgets least, in words."""

from collections.abc import Iterable, Iterator

from evimood.evaluation.sequential.results import OrderResults
from evimood.reporting.sequential.names import shown_name
from evimood.reporting.wording import counted, listed, number
from evimood.statistics.significance import FEWEST_FOR_VERDICT


def least_forgetting(order: OrderResults) -> str:
    if len(order.domains) == 1:
        return "With one domain, there is nothing to forget."
    subjects = sum(domain.tested_subjects for domain in order.domains[:-1])
    if subjects < FEWEST_FOR_VERDICT:
        return (
            "**No method is named as forgetting least**, because the earlier domains have only "
            f"{counted(subjects, 'held-out subject')}, and a verdict needs {FEWEST_FOR_VERDICT}."
        )
    if not any(method.learned_earlier_domains for method in order.main_methods.values()):
        return (
            "**No method is named as forgetting least**, because none clearly learned the earlier "
            "domains in the first place."
        )
    return " ".join([*_leaders(order), *_left_out(order)])


def _leaders(order: OrderResults) -> Iterator[str]:
    if not order.forgets_least:
        yield "**No method is named as forgetting least.**"
        return
    first, *tied = order.forgets_least
    lost = order.methods[first].forgetting.value
    rivals = [
        c
        for c in order.comparisons
        if c.measure == "forgetting" and c.method == first and c.reference not in tied
    ]
    change = (
        f"{'fell' if lost > 0 else 'rose'} by {number(abs(lost), 3)}"
        if round(lost, 3)
        else "did not change"
    )
    accuracy = f"balanced accuracy on the earlier domains {change}."
    if tied:
        yield f"**{_names(order.forgets_least)} tie for forgetting least**: their {accuracy}"
    elif rivals:
        yield f"**{shown_name(first)} forgets least**: its {accuracy}"
    else:
        yield f"**{shown_name(first)} is the only method that can be ranked by forgetting**."
        yield f"Its {accuracy}"
    subject = shown_name(first) if tied else "It"
    if clear := [c.reference for c in rivals if c.verdict == "better"]:
        yield f"{subject} clearly forgets less than {_with_forgetting(order, clear)}."
    if unclear := [c.reference for c in rivals if c.verdict != "better"]:
        yield f"The lead over {_with_forgetting(order, unclear)} could be due to chance."


def _left_out(order: OrderResults) -> Iterator[str]:
    """The majority guess is at chance by design, so nobody could take it for a contender."""
    methods = {name: m for name, m in order.main_methods.items() if name != "majority"}
    if idle := [name for name, m in methods.items() if not m.learned_earlier_domains]:
        yield (
            f"The ranking leaves out {_names(idle)}, which did not clearly learn the earlier "
            "domains and so had little to forget."
        )
    if rereading := [n for n, m in methods.items() if m.needs_old_data and n not in idle]:
        is_one = len(rereading) == 1
        yield (
            f"{_with_forgetting(order, rereading)} {'is' if is_one else 'are'} not ranked, because "
            f"{'it needs' if is_one else 'they need'} the old data."
        )


def _names(methods: Iterable[str]) -> str:
    return listed(map(shown_name, methods))


def _with_forgetting(order: OrderResults, methods: Iterable[str]) -> str:
    return listed(
        f"{shown_name(method)} ({number(order.methods[method].forgetting.value, 3)})"
        for method in methods
    )
