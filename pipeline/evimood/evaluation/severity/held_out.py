"""What the methods said of the held-out visits, gathered split by split."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evimood.estimators.severity.outputs import NetworkOutputs, evidence_shares
from evimood.evaluation.severity.splits import Split
from evimood.settings.scales import Scale
from evimood.statistics.calibration import Forecast

NOMINAL_LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_IDENTIFIERS = ["seed", "repeat", "fold", "subject", "visit", "score"]
_OUTPUTS = ["estimate", "low", "high", "aleatoric", "epistemic", "probability"]

Columns = Mapping[str, Mapping[str, np.ndarray]]  # by method and name


@dataclass
class HeldOut:
    scale: Scale
    level: float
    threshold: float | None
    _tables: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def add(
        self, split: Split, forecasts: Mapping[str, Forecast], extras: Columns | None = None
    ) -> None:
        scores = split.test.y
        visits = split.test.table[["subject", "visit", "gender"]].assign(
            seed=split.seed, repeat=split.repeat, fold=split.fold, score=scores
        )
        for method, forecast in forecasts.items():
            columns = forecast.columns(self.scale, self.level, self.threshold)
            for level in NOMINAL_LEVELS:
                low, high = forecast.interval(self.scale, level)
                columns[f"held_{level}"] = (low <= scores) & (scores <= high)
            self._tables[method].append(visits.assign(**columns, **(extras or {}).get(method, {})))

    @property
    def by_method(self) -> dict[str, pd.DataFrame]:
        """Every table has the same visits in the same order. Some splits may lack `gender`."""
        splits = max(map(len, self._tables.values()))
        return {
            method: pd.concat(tables, ignore_index=True)
            for method, tables in self._tables.items()
            if len(tables) == splits
        }

    @property
    def predictions(self) -> pd.DataFrame:
        tables = [table.assign(method=method) for method, table in self.by_method.items()]
        return pd.concat(tables, ignore_index=True)[["method", *_IDENTIFIERS, *_OUTPUTS]]


def detection_threshold(scale: Scale, scores: np.ndarray) -> float | None:
    """For a continuous forecast: a whole score of at least 10 is anything over 9.5."""
    if scale.cutoff is None:
        return None
    return scale.cutoff - 0.5 if (scores % 1 == 0).all() and scale.cutoff % 1 == 0 else scale.cutoff


def network_details(
    members: Sequence[NetworkOutputs], evidep: NetworkOutputs, kinds: Iterable[str]
) -> Columns:
    """The `extras` that the analyses of uncertainty need."""
    shares = {f"share:{name}": share for name, share in evidence_shares(members, kinds).items()}
    return {"evimood": shares, "evidep": {name: evidep[name] for name in ("scale", "degrees")}}
