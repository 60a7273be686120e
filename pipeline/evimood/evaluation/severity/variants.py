"""The networks that are trained beside `evidep`, each under the name of its method."""

from evimood.errors import EvimoodError
from evimood.settings.ablations import EVIDEP_ABLATIONS, EVIDEP_SWEEPS, Changes
from evimood.settings.base import changed
from evimood.settings.severity import SeveritySettings


def ablation_method(ablation: str) -> str:
    return f"evidep/{ablation}"


def sweep_method(sweep: str, value: float) -> str:
    return f"evidep/{sweep}={value:g}"


DETERMINISTIC, ENTANGLED = ablation_method("deterministic"), ablation_method("entangled")


def variants(settings: SeveritySettings) -> dict[str, SeveritySettings]:
    ablations = [*settings.ablations, *["deterministic"] * settings.missing_rates]
    changes: dict[str, Changes] = {
        "evidep": {},
        **{ablation_method(name): EVIDEP_ABLATIONS[name] for name in ablations},
    }
    for name in settings.sweeps:
        key, values = EVIDEP_SWEEPS[name]
        changes |= {sweep_method(name, value): {key: value} for value in values}
    try:
        return {method: changed(settings, change) for method, change in changes.items()}
    except ValueError:
        raise EvimoodError(
            "severity.sweeps: the widths 32 to 256 cannot be shared among severity.network.heads. "
            "Use 1, 2, 4 or 8 heads."
        ) from None
