"""The rival intervals of the paper's Table III."""

from functools import partial

import numpy as np

from evimood.evaluation.severity.readings import Readings, own_forecast
from evimood.settings.scales import Scale
from evimood.statistics import intervals
from evimood.statistics.calibration import Forecast


def variant_forecast(
    method: str,
    test: Readings,
    validation: Readings,
    scores: np.ndarray,
    subjects: np.ndarray,
    scale: Scale,
) -> Forecast:
    """The validation visits, with these scores and subjects, calibrate the conformal methods."""
    name = "quantiles" if "quantiles" in test else "estimate"
    known = intervals.CalibrationSet(validation[name], scores, subjects)
    bounds = {
        "qr": partial(intervals.quantile_interval, test[name]),
        "cqr": partial(intervals.cqr_interval, test[name], known),
        "chr": partial(intervals.chr_interval, test[name], known, low=scale.low, high=scale.high),
        "cdp": partial(intervals.cdp_interval, test[name], known),
        "cdp-acc": partial(intervals.cdp_acc_interval, test[name], known),
    }
    return Forecast(test["estimate"], bounds[method]) if method in bounds else own_forecast(test)
