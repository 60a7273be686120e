"""`preset: paper`: the published settings. A value changed from its default still wins."""

from typing import TYPE_CHECKING, Any

from evimood.settings.ablations import Changes
from evimood.settings.base import Kind, changed, defaults_replaced
from evimood.settings.corpora import FilterSettings
from evimood.settings.severity import SeveritySettings

if TYPE_CHECKING:
    from evimood.settings.params import Params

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


def with_presets(params: "Params") -> "Params":
    if params.severity.preset == "paper":
        official = {
            f"corpora.{name}.split": "official"
            for name in params.severity.corpora
            if params.corpora[name].format.startswith("avec")
        }
        params = defaults_replaced(params, _EVIDEP | official)
    if params.sequential.preset == "paper":
        params = _with_udil_protocol(params)
    return params


def for_corpus(settings: SeveritySettings, format: str, kinds: list[Kind]) -> SeveritySettings:
    """The paper's inputs and sampling differ from corpus to corpus."""
    if settings.preset != "paper":
        return settings
    changes = {
        "modalities": ["voice", "appearance" if "appearance" in kinds else "face"],
        "segments.train": "random" if format == "avec2014" else 5,
        "training.oversampling": 0.5 if "daic" in format else 0,
    }
    return defaults_replaced(settings, changes)


def _with_udil_protocol(params: "Params") -> "Params":
    named = {corpus.format: name for name, corpus in reversed(params.corpora.items())}
    orders = {
        order: [named[format] for format in formats if format in named]
        for order, formats in _UDIL_ORDERS.items()
    }
    if len(orders["task-1"]) < 2:
        raise ValueError(
            "sequential.preset: the paper's orders need at least two corpora of the formats "
            "cmdc, daic-woz, eatd and modma. Add them, or set the preset to default."
        )
    changes: dict[str, Any] = {"sequential.orders": orders | params.sequential.orders}
    if eatd := named.get("eatd"):
        short = {"text": FilterSettings(min_seconds=_SHORTEST_EATD_ANSWER_SECONDS)}
        changes[f"corpora.{eatd}.filters"] = short | params.corpora[eatd].filters
    source, *targets = orders["task-2"]
    where_default = {
        "sequential.by_recording": [named["cmdc"]] if "cmdc" in named else [],
        "sequential.pairs": [[source, target] for target in targets],
        "sequential.comparisons": "all",
        "sequential.leave_one_out": True,
    }
    return defaults_replaced(changed(params, changes), where_default)
