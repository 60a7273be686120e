"""The papers' ablations and sweeps, each as a change to the settings of the one model."""

from typing import Any

Changes = dict[str, Any]  # by dotted key, within the experiment's section

_STRUCTURE = ("alignment", "orthogonality", "reconstruction")
_NO_STRUCTURE = {f"training.loss.{name}": 0 for name in _STRUCTURE}

# By the table of the EviDep paper that each belongs to.
EVIDEP_TABLES: dict[str, dict[str, Changes]] = {
    "IV": {
        "no-temporal": {"network.layers": 0},
        "no-frequency": {"network.wavelet_levels": 0},
        "no-moe": {"network.experts": "one"},
        "all-cnn": {"network.experts": "cnn"},
        "all-transformer": {"network.experts": "transformer"},
        "reversed-moe": {"network.experts": "reversed"},
        "no-gate": {"network.gate": False},
    },
    "V": {
        "no-structure": _NO_STRUCTURE,
        **{f"no-{name}": {f"training.loss.{name}": 0} for name in _STRUCTURE},
        "entangled": {"network.branches": "entangled", **_NO_STRUCTURE},
        "shared-only": {"network.branches": "shared"},
        "private-only": {"network.branches": "private"},
        "single-head": {"network.branches": "single"},
    },
    "VI": {
        "deterministic": {"network.output": "point"},
        "no-fusion": {"network.fusion": "mean"},
    },
}
EVIDEP_ABLATIONS = {name: table[name] for table in EVIDEP_TABLES.values() for name in table}
EVIDEP_SWEEPS: dict[str, tuple[str, tuple[float, ...]]] = {
    "auxiliary": ("training.loss.auxiliary", (0, 0.1, 0.2, 0.5, 1)),
    "orthogonality": ("training.loss.orthogonality", (0, 0.01, 0.05, 0.1, 0.5)),
    "width": ("network.width", (32, 64, 128, 256)),
    "wavelet_levels": ("network.wavelet_levels", (1, 2, 3, 4, 5)),
}
# Each rival interval of Table III has the networks of `evimood`, with the output that it needs.
INTERVAL_METHODS: dict[str, Changes] = {
    "nll": {"network.output": "gaussian"},
    **{name: {"network.output": "quantiles"} for name in ("qr", "cqr", "chr")},
    **{name: {} for name in ("cdp", "cdp-acc")},
}

TRADE_OFF = "trade-off"
# The paper's five fixed thresholds are unknown. These span the divergences that occur.
UDIL_ABLATIONS: dict[str, dict[str, Changes]] = {
    "fixed-thresholds": {
        f"threshold={value:g}": {"alignment.threshold": value}
        for value in (0.001, 0.003, 0.01, 0.03, 0.1)
    },
    "global-threshold": {"global-threshold": {"alignment.threshold": "global"}},
    TRADE_OFF: {f"weight={n / 10:g}": {"alignment.weight": n / 10} for n in range(1, 8)},
}
