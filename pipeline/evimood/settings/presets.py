"""`preset: paper`: the published settings. A value changed from its default still wins."""

from collections.abc import Collection, Mapping

from evimood.settings.ablations import Changes
from evimood.settings.base import changed, defaults_replaced
from evimood.settings.corpora import CorpusSettings, FilterSettings
from evimood.settings.sequential import SequentialSettings
from evimood.settings.severity import SeveritySettings

Corpora = Mapping[str, CorpusSettings]

_FRAME_RATE = 30  # of the AVEC and DAIC recordings
_EVIDEP: Changes = {
    "features.face.frames_per_second": _FRAME_RATE,
    "features.appearance.frames_per_second": _FRAME_RATE,
    "features.appearance.keep_crops": True,
    "severity.fine_tuning.enabled": True,
    "severity.segments.steps_per_second": _FRAME_RATE,
    "severity.segments.seconds": 1000 / _FRAME_RATE,
    "severity.network.width": 128,
    "severity.training.epochs": 100,
    "severity.training.batch_size": 4,
    "severity.training.learning_rate": 0.0001,
}
_UDIL_ORDERS = {
    "task-1": ("cmdc", "daic-woz", "eatd", "modma"),
    "task-2": ("daic-woz", "cmdc", "modma", "eatd"),
    "task-3": ("eatd", "modma", "cmdc", "daic-woz"),
    "task-4": ("modma", "eatd", "daic-woz", "cmdc"),
}
_SHORTEST_EATD_ANSWER_SECONDS = 3  # the paper names no length
# The first release wrote this in every study, where the default is now `all`.
_RELEASED_MODALITIES = ("voice", "face", "appearance", "text")


def evidep_defaults(corpora: Corpora, severity: SeveritySettings) -> Changes:
    avec = [name for name in severity.corpora if corpora[name].format.startswith("avec")]
    return {**_EVIDEP, **{f"corpora.{name}.split": "official" for name in avec}}


def for_corpus(settings: SeveritySettings, format: str, kinds: Collection[str]) -> SeveritySettings:
    """The paper's inputs and sampling differ from corpus to corpus."""
    if settings.preset != "paper":
        return settings
    if settings.modalities == _RELEASED_MODALITIES:
        settings = changed(settings, {"modalities": "all"})
    changes = {
        "modalities": ["voice", "appearance" if "appearance" in kinds else "face"],
        "segments.train": "random" if format == "avec2014" else 5,
        "training.oversampling": 0.5 if "daic" in format else 0,
    }
    return defaults_replaced(settings, changes)


def udil_rules(corpora: Corpora, sequential: SequentialSettings) -> Changes:
    """The paper's orders and sample rules, beside any that the user wrote."""
    changes: Changes = {"sequential.orders": _udil_orders(corpora) | sequential.orders}
    if eatd := _names_by_format(corpora).get("eatd"):
        short = {"text": FilterSettings(min_seconds=_SHORTEST_EATD_ANSWER_SECONDS)}
        changes[f"corpora.{eatd}.filters"] = short | corpora[eatd].filters
    return changes


def udil_defaults(corpora: Corpora) -> Changes:
    source, *targets = _udil_orders(corpora)["task-2"]
    cmdc = _names_by_format(corpora).get("cmdc")
    return {
        "sequential.by_recording": [cmdc] if cmdc else [],
        "sequential.pairs": [[source, target] for target in targets],
        "sequential.comparisons": "all",
        "sequential.leave_one_out": True,
    }


def _udil_orders(corpora: Corpora) -> dict[str, list[str]]:
    names = _names_by_format(corpora)
    orders = {
        order: [names[format] for format in formats if format in names]
        for order, formats in _UDIL_ORDERS.items()
    }
    if len(orders["task-1"]) < 2:
        raise ValueError(
            "sequential.preset: the paper's orders need at least two corpora of the formats "
            "cmdc, daic-woz, eatd and modma. Add them, or set the preset to default."
        )
    return orders


def _names_by_format(corpora: Corpora) -> dict[str, str]:
    """The first corpus of each."""
    return {corpus.format: name for name, corpus in reversed(list(corpora.items()))}
