"""What every estimator checks, and how one from outside Evimood is called."""

from annotationlib import Format
from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

from pydantic import ValidationError
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError
from evimood.settings.base import Section
from evimood.settings.explaining import explain

Options = Mapping[str, Any] | None  # a section of params.yaml; None gives its defaults

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def checked_settings[Settings: Section](section: type[Settings], **values: object) -> Settings:
    """An estimator's arguments, checked as the keys of params.yaml that they are."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        raise EvimoodError(" ".join(explain(error, section))) from None


def require_visits(estimator: object, visits: object) -> None:
    if not isinstance(visits, VisitDataset):
        raise TypeError(
            f"{type(estimator).__name__} takes a VisitDataset, such as evimood.load gives, and not "
            f"a {type(visits).__name__}."
        )


def takes_visits(estimator: Any) -> bool:
    """By scikit-learn's convention, an estimator that takes a matrix calls it `X`."""
    if isinstance(estimator, Pipeline):
        return takes_visits(estimator.steps[0][1])
    fit = getattr(estimator, "fit", None) or getattr(estimator, "partial_fit", None)
    if fit is None or not (parameters := _positional(fit)):
        return False
    if parameters[0].name.upper() != "X" or "VisitDataset" in str(parameters[0].annotation):
        return True
    return takes_visits(getattr(estimator, "estimator", None))  # a search passes its input on


def call_with_outcomes(fit: Callable[..., object], visits: VisitDataset) -> None:
    """Both `fit(visits)` and `fit(visits, y)` are natural to write."""
    fit(*(visits, visits.y)[: len(_positional(fit))])


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy. A `random_state` that was left open is set, so that a study repeats."""
    if isinstance(estimator, type):
        raise TypeError(f"Give an estimator, such as {estimator.__name__}(), and not its class.")
    copy = clone(estimator, safe=False)
    parameters = copy.get_params() if hasattr(copy, "get_params") else {}
    for name, value in parameters.items():
        if name.endswith("random_state") and value is None:
            copy.set_params(**{name: seed})
    return copy


def parameters_of(function: Callable[..., object]) -> Mapping[str, Parameter]:
    """Annotations stay text, since they may name what only a type checker imports."""
    return signature(function, annotation_format=Format.STRING).parameters


def _positional(function: Callable[..., object]) -> list[Parameter]:
    return [p for p in parameters_of(function).values() if p.kind in _POSITIONAL]
