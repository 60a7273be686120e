"""The methods that `severity.methods` and `sequential.methods` name."""

import random
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import JsonValue

from evimood.errors import EvimoodError
from evimood.runtime.layout import Study
from evimood.runtime.user_code import UserClass
from evimood.runtime.worker import Context

Experiment = Literal["severity", "sequential"]

# An estimator needs one method from each of these groups.
_NEEDED: dict[Experiment, tuple[tuple[str, ...], ...]] = {
    "severity": (("fit",), ("predict",)),
    "sequential": (("partial_fit", "fit"), ("predict_proba", "decision_function")),
}
_HEARTBEAT_SECONDS = 1.0


@dataclass(frozen=True)
class UserMethod:
    key: str  # in params.yaml
    source: UserClass
    settings: Mapping[str, JsonValue]

    def identity(self) -> list[object]:
        """All that its results depend on, apart from the data."""
        return [self.source.digest(), self.settings]

    def build(self) -> Any:
        estimator_class = self.source.load()
        try:
            return estimator_class(**self.settings)
        except (TypeError, ValueError) as error:
            raise EvimoodError(
                f"{self.key}.settings: {self.source.path} does not take these ({error}). "
                "Correct them."
            ) from error

    @contextmanager
    def running(self, context: Context, seed: int) -> Iterator[None]:
        """Such code reports no progress, which would be taken for a hang. Its errors are named."""
        _seed_global_generators(seed)
        finished = threading.Event()

        def beat() -> None:
            while not finished.wait(_HEARTBEAT_SECONDS):
                context.still_working()

        heartbeat = threading.Thread(target=beat, daemon=True)
        heartbeat.start()
        try:
            yield
        except EvimoodError as error:
            raise EvimoodError(f"{self.key}: {error}") from error
        except OSError, MemoryError:
            raise
        except Exception as error:
            raise EvimoodError(
                f"{self.key}: {self.source.path} raised {type(error).__name__}: {error}\n"
                "Correct its code or settings. EVIMOOD_DEBUG=1 shows the traceback."
            ) from error
        finally:
            finished.set()
            heartbeat.join()


def user_methods(study: Study, experiment: Experiment) -> dict[str, UserMethod]:
    methods = {}
    for name, method in getattr(study.params, experiment).methods.items():
        key = f"{experiment}.methods.{name}"
        source = UserClass(method.estimator, study.folder, f"{key}.estimator")
        methods[name] = UserMethod(key, source, method.settings)
    return methods


def method_digests(study: Study, experiment: Experiment) -> dict[str, str]:
    """Of each one's code. Nothing is imported."""
    return {
        name: method.source.digest() for name, method in user_methods(study, experiment).items()
    }


def require_usable_methods(study: Study, experiment: Experiment) -> None:
    """Finds a wrong name or setting before any long work. It imports each, which is slow."""
    for method in user_methods(study, experiment).values():
        estimator = method.build()
        for names in _NEEDED[experiment]:
            if not any(hasattr(estimator, name) for name in names):
                raise EvimoodError(
                    f"{method.key}.estimator: {method.source.path} has no method "
                    f"{' or '.join(names)}. Name a class that follows scikit-learn's conventions."
                )


def _seed_global_generators(seed: int) -> None:
    """So that a class with no `random_state` repeats too, whatever its worker ran before."""
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
