"""The methods that `severity.methods` and `sequential.methods` name."""

from typing import Literal

from evimood.runtime.layout import Study
from evimood.runtime.user_code import UserClass

Experiment = Literal["severity", "sequential"]


def method_classes(study: Study, section: Experiment) -> dict[str, UserClass]:
    return {
        name: UserClass(method.estimator, study.folder, f"{section}.methods.{name}.estimator")
        for name, method in getattr(study.params, section).methods.items()
    }


def method_digests(study: Study, section: Experiment) -> dict[str, str]:
    """Of each one's code. Nothing is imported."""
    return {name: source.digest() for name, source in method_classes(study, section).items()}


def require_usable_methods(study: Study, section: Experiment) -> None:
    """Finds a wrong name or setting before any long work. It imports each, which is slow."""
    for source in method_classes(study, section).values():
        source.load()
