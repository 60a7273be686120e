"""What the pages call each sequential method, and what each one is."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evimood.evaluation.sequential.results import CHANCE
from evimood.reporting.blocks import Bullets
from evimood.reporting.wording import SITE_CLASSIFIERS


class _Entry(NamedTuple):
    shown: str  # short enough for a figure's axis
    does: str
    stands_for: str = ""


_METHODS = {
    "evimood": _Entry(
        SITE_CLASSIFIERS,
        "adds a linear classifier for each domain, with noise that protects its subjects, and "
        "never changes it again. A visit is classified by the domains nearest to it. Files and "
        "settings call it `evimood`.",
    ),
    "evimood/unprotected": _Entry(
        f"{SITE_CLASSIFIERS}/no noise", "is the same without the noise, to show what that costs."
    ),
    "udil-dd": _Entry(
        "UDIL-DD",
        "trains one network further on each domain, with a penalty, called alignment, that is "
        "meant to limit forgetting. Its formulas are reconstructed from the prose of its paper.",
        "uncertainty-aware domain incremental learning for depression detection",
    ),
    "fine-tune": _Entry("Fine-tuning", "trains the same network further, with no such penalty."),
    "pooled": _Entry(
        "Pooled training", "starts afresh on all the domains so far, so it needs the old data."
    ),
    "summed": _Entry(
        "Summed statistics", "fits a linear classifier to running totals of the domains' features."
    ),
    "dil-mdd": _Entry(
        "DIL-MDD (our version)",
        "is an earlier method, which is reconstructed here as UDIL-DD with no use of uncertainty.",
        "domain incremental learning for major depressive disorder",
    ),
    "replay": _Entry(
        "Replay", "also trains on earlier visits that it was sure of, so it needs the old data."
    ),
    "generative-replay": _Entry(
        "Generative replay", "also trains on made-up visits that resemble the earlier domains."
    ),
    "ewc": _Entry(
        "EWC",
        "holds back changes to the weights that mattered for earlier domains.",
        "elastic weight consolidation",
    ),
    "lwf": _Entry(
        "LwF",
        "keeps the network's answers near those of its previous version.",
        "learning without forgetting",
    ),
    "mme": _Entry(
        "MME",
        "draws a second domain's features towards a prototype of each label. It needs the old "
        "data.",
        "minimax entropy",
    ),
    "dann": _Entry(
        "DANN",
        "learns features in which another network cannot tell two domains apart. It needs the "
        "old data.",
        "domain-adversarial neural network",
    ),
    "daln": _Entry(
        "DALN",
        "uses the classifier itself to bring two domains together. It needs the old data.",
        "discriminator-free adversarial learning network",
    ),
    "majority": _Entry(
        "Majority guess",
        "gives everyone the latest domain's commoner label, so it is always at chance.",
    ),
    "length": _Entry("Text length", "uses only how unusual the length of a text is."),
}


def shown_name(method: str) -> str:
    """A user's method keeps its name, and a variant keeps what follows the slash."""
    if method in _METHODS:
        return _METHODS[method].shown
    return "chance" if method == CHANCE else method.replace("udil-dd/", "UDIL-DD/")


def spelled_out(method: str) -> str:
    entry = _METHODS[method]
    return f"{entry.shown} ({entry.stands_for})"


def glossary(methods: Iterable[str]) -> Bullets:
    """Of the built-in methods among these."""
    present = set(methods)

    def lines() -> Iterator[str]:
        for method, entry in _METHODS.items():
            if method in present:
                long_name = f", or {entry.stands_for}," if entry.stands_for else ""
                yield f"**{entry.shown}**{long_name} {entry.does}"

    return Bullets([(line, "") for line in lines()])
