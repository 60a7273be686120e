"""The sequential methods: each one's class and arguments, and the values that tuning tries.

Classes are named and not imported, so that only the workers load torch and scikit-learn.
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import reduce
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from evimood.runtime.weights import MBERT
from evimood.runtime.worker import Context
from evimood.settings.ablations import TRADE_OFF, UDIL_ABLATIONS
from evimood.settings.base import changed
from evimood.settings.sequential import SequentialSettings

if TYPE_CHECKING:
    from evimood.estimators.sequential.base import SequentialClassifier

ALWAYS = ("evimood", "udil-dd", "fine-tune", "pooled")
ON_PAIRS = ("evimood", "udil-dd", "dil-mdd", "fine-tune", "mme", "dann", "daln")
TUNED_MBERT, TUNED_ENCODER = "udil-dd/mbert", "udil-dd/encoder"

_SITES = "evimood.estimators.sequential.sites:EvimoodClassifier"
_SUMMED = "evimood.estimators.sequential.discriminant:SummedDiscriminantClassifier"
_NETWORK = "evimood.estimators.sequential.networks:NetworkClassifier"
_UDIL = "evimood.estimators.sequential.networks:UDILDDClassifier"
_TOP_LAYERS = "evimood.estimators.sequential.networks:TopLayersClassifier"
_STRATEGIES_MODULE = "evimood.estimators.sequential.strategies"
_STRATEGIES = {
    "fine-tune": "ContinualStrategy",
    "pooled": "Pooling",
    "dil-mdd": "SoftmaxAlignment",
    "replay": "Replay",
    "generative-replay": "GenerativeReplay",
    "ewc": "EWC",
    "lwf": "LwF",
    "mme": "MME",
    "dann": "DANN",
    "daln": "DALN",
}
_SUMMED_SHRINKAGE = 30.0
_LEARNING_RATE = "classifier.learning_rate"


@dataclass(frozen=True)
class Method:
    name: str
    estimator: str  # module:Class
    arguments: Mapping[str, Any]
    strategy: str | None = None  # a class of strategies.py
    lowered: str | None = None  # the argument that trials multiply by 1 down to a 30th
    varied: str | None = None  # the one that they multiply by a fifth to 5, and first by 1
    trial: int = 0
    is_variant: bool = False  # of UDIL-DD
    trade_off: float | None = None  # the alignment weight, in the sweep over it
    is_large: bool = False

    def trials(self, count: int) -> list[Method]:
        """None for `evimood`, which spends as many within each site, as a hand-over must."""
        return [replace(self, trial=trial) for trial in range(count)] if self.lowered else []

    def identity(self) -> list[object]:
        """All that its results depend on. Two names for the same arguments share their fits."""
        return [self.estimator, self.strategy, self._arguments_of_trial()]

    def build(self, seed: int, context: Context | None = None) -> SequentialClassifier:
        arguments = self._arguments_of_trial()
        if self.strategy:
            arguments["strategy"] = resolve_name(f"{_STRATEGIES_MODULE}:{self.strategy}")
        estimator = resolve_name(self.estimator)(**arguments)
        available: dict[str, object] = {"random_state": seed}
        if context:
            available |= {"device": context.device, "weights": context.weights}
        return estimator.set_params(
            **{k: available[k] for k in available.keys() & estimator.get_params()}
        )

    def _arguments_of_trial(self) -> dict[str, Any]:
        arguments = deepcopy(dict(self.arguments))
        for key, factor in (
            (self.lowered, 30 ** -_radical_inverse(self.trial, 2)),
            (self.varied, 25 ** ((_radical_inverse(self.trial, 3) + 0.5) % 1 - 0.5)),
        ):
            if key:
                *sections, name = key.split(".")
                reduce(dict.__getitem__, sections, arguments)[name] *= factor
        return arguments


def built_in_methods(settings: SequentialSettings) -> dict[str, Method]:
    """By the name that params.yaml knows each by."""
    protected = settings.model_dump(include={"protection", "trials"})
    unprotected = {"trials": settings.trials, "is_protected": False}

    def network(name: str, estimator: str, strategy: str | None) -> Method:
        sections = {"classifier", "alignment"} if name in {"udil-dd", "dil-mdd"} else {"classifier"}
        arguments = settings.model_dump(include=sections) | {"strength": 1.0}
        return Method(name, estimator, arguments, strategy, _LEARNING_RATE, "strength")

    return {
        "evimood": Method("evimood", _SITES, protected),
        "unprotected": Method("evimood/unprotected", _SITES, unprotected),
        "summed": Method("summed", _SUMMED, {"shrinkage": _SUMMED_SHRINKAGE}, lowered="shrinkage"),
        "udil-dd": network("udil-dd", _UDIL, None),
        **{name: network(name, _NETWORK, strategy) for name, strategy in _STRATEGIES.items()},
    }


def udil_variants(tuned: Method, settings: SequentialSettings, encoder: str) -> list[Method]:
    """The ablations, from UDIL-DD as it was tuned. `encoder` is the text encoder's folder."""
    variants = []
    for group in settings.ablations:
        for name, changes in UDIL_ABLATIONS[group].items():
            alignment = changed(settings, changes).alignment
            arguments = {**tuned.arguments, "alignment": alignment.model_dump()}
            variant = replace(tuned, name=f"udil-dd/{name}", arguments=arguments, is_variant=True)
            if group == TRADE_OFF:  # the sweep sets the weight, so tuning must not scale it
                variant = replace(variant, varied=None, trade_off=alignment.weight)
            variants.append(variant)
    if settings.top_layers:
        arguments = {**tuned.arguments, "top_layers": settings.top_layers, "encoder": encoder}
        variants.append(
            replace(
                tuned,
                name=TUNED_MBERT if encoder == MBERT.folder else TUNED_ENCODER,
                estimator=_TOP_LAYERS,
                arguments=arguments,
                is_variant=True,
                is_large=True,
            )
        )
    return variants


def _radical_inverse(number: int, base: int) -> float:
    """Halton's sequence, which covers the range evenly however many trials there are."""
    return number and (number % base + _radical_inverse(number // base, base)) / base
