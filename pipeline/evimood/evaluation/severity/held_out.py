"""What the methods said of the held-out visits, gathered round by round."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evimood.evaluation.severity.readings import Readings
from evimood.settings.base import KINDS
from evimood.settings.scales import Scale
from evimood.statistics.calibration import Forecast

NOMINAL_LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_PUBLIC = ["seed", "repeat", "fold", "subject", "visit", "score"]
_OUTPUTS = ["estimate", "low", "high", "aleatoric", "epistemic", "probability"]


@dataclass
class HeldOut:
    scale: Scale
    level: float
    threshold: float | None
    _tables: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def add(
        self,
        visits: pd.DataFrame,
        forecasts: Mapping[str, Forecast],
        extras: Mapping[str, Mapping[str, np.ndarray]],
    ) -> None:
        """`visits` also has seed, repeat and fold. `extras` are further columns, by method."""
        scores = visits.score.to_numpy()
        for method, forecast in forecasts.items():
            columns = forecast.columns(self.scale, self.level, self.threshold)
            for level in NOMINAL_LEVELS if "/" not in method else ():
                low, high = forecast.interval(self.scale, level)
                columns[f"held_{level}"] = (low <= scores) & (scores <= high)
            who = {name: visits[name].to_numpy() for name in (*_PUBLIC, "gender")}
            self._tables[method].append(pd.DataFrame({**who, **columns, **extras.get(method, {})}))

    @property
    def by_method(self) -> dict[str, pd.DataFrame]:
        """Every table has the same visits in the same order. `evimood` and `evidep` come first."""
        rounds = len(self._tables["evimood"])
        complete = [method for method, own in self._tables.items() if len(own) == rounds]
        order = dict.fromkeys(["evimood", "evidep", *complete])
        return {method: pd.concat(self._tables[method], ignore_index=True) for method in order}

    @property
    def predictions(self) -> pd.DataFrame:
        tables = [own[_PUBLIC + _OUTPUTS].assign(method=m) for m, own in self.by_method.items()]
        return pd.concat(tables, ignore_index=True)[["method", *_PUBLIC, *_OUTPUTS]]


def evidence_shares(networks: Sequence[Readings]) -> dict[str, np.ndarray]:
    """Each branch's share of the evidence. The first is what the modalities have in common."""
    shares = np.mean([own["shares"] for own in networks], axis=0)
    return dict(zip(["shared", *KINDS], shares.T, strict=True))


def details(networks: Sequence[Readings], evidep: Readings) -> dict[str, dict[str, np.ndarray]]:
    """The `extras` that the analyses need."""
    shares = {f"share_{name}": own for name, own in evidence_shares(networks).items()}
    return {"evimood": shares, "evidep": {name: evidep[name] for name in ("scale", "degrees")}}
