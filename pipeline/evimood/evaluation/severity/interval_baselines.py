"""A network's own interval, and the others of the paper's Table III."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.outputs import NetworkOutputs, network_forecast
from evimood.statistics import intervals
from evimood.statistics.calibration import Forecast
from evimood.statistics.intervals import Bounds, CalibrationSet


def interval_forecast(
    method: str, test: NetworkOutputs, validation: NetworkOutputs, visits: VisitDataset
) -> Forecast:
    """`validation` is for `visits`, which set any conformal interval and the call's threshold."""
    name = "quantiles" if "quantiles" in test else "estimate"
    known, scale = CalibrationSet(validation[name], visits.y, visits.groups), visits.scale
    bounds: dict[str, Callable[[float], Bounds]] = {
        "qr": partial(intervals.quantile_interval, test[name]),
        "cqr": partial(intervals.cqr_interval, test[name], known),
        "chr": partial(intervals.chr_interval, test[name], known, low=scale.low, high=scale.high),
        "cdp": partial(intervals.cdp_interval, test[name], known),
        "cdp-acc": partial(intervals.cdp_acc_interval, test[name], known),
    }
    if method in bounds:
        return Forecast(test["estimate"], bounds[method])
    threshold = network_forecast(validation).best_call_threshold(visits.y, visits.groups, scale)
    return replace(network_forecast(test), call_threshold=threshold)
