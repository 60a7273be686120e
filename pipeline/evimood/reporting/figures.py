"""Figures as inline SVG. Their text stays text, so the browser draws any script."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evimood.settings.scales import Scale

Arguments = ParamSpec("Arguments")

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_BLUE, _VERMILION, _ORANGE, _SKY, _GREY = "#0072b2", "#d55e00", "#e69f00", "#56b4e9", "#bbbbbb"
STATUS_COLOURS = {
    "ok": _BLUE,
    "empty": _ORANGE,
    "failed": _VERMILION,
    "absent": _GREY,
    "filtered": _SKY,
}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evimood",
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
}


def _svg(draw: Callable[Arguments, Axes]) -> Callable[Arguments, Markup]:
    @wraps(draw)
    def render(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Markup:
        text = io.StringIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = draw(*args, **kwargs).get_figure(root=True)
            assert figure is not None
            blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
            figure.savefig(text, format="svg", metadata=blank)
        return Markup(text.getvalue()[text.getvalue().index("<svg") :])

    return render


def _axes(width: float, height: float, title: str) -> Axes:
    return Figure((width, height), layout="constrained").add_subplot(title=title)


@_svg
def quality_bars(corpus: str, counts: Mapping[str, Mapping[str, int]]) -> Axes:
    """`counts` gives, for each kind, the recordings of each status."""
    axes = _axes(3.4, 1.0 + 0.28 * len(counts), corpus)
    left = np.zeros(len(counts))
    for status, colour in STATUS_COLOURS.items():
        sizes = [own.get(status, 0) for own in counts.values()]
        axes.barh(list(counts), sizes, left=left, color=colour, height=0.7)
        left += sizes
    axes.set(xlabel="Recordings", xlim=(0, left.max()))
    axes.locator_params(axis="x", integer=True, nbins=5)
    axes.invert_yaxis()
    return axes


@_svg
def estimates_against_scores(title: str, rows: pd.DataFrame, scale: Scale) -> Axes:
    axes = _axes(3.1, 3.2, title)
    bounds = (scale.low, scale.high)
    axes.plot(bounds, bounds, color="#555555", linewidth=0.8, linestyle="--")
    # Scores are often whole numbers, so tied visits are set slightly apart.
    spread = (scale.high - scale.low) / 100
    x = rows.score + np.random.default_rng(0).uniform(-spread, spread, len(rows))
    is_held = rows.score.between(rows.low, rows.high)
    for chosen, colour, marker in (is_held, _BLUE, "o"), (~is_held, _VERMILION, "X"):
        own = rows[chosen]
        axes.vlines(x[chosen], own.low, own.high, color=colour, alpha=0.28, linewidth=1)
        axes.plot(x[chosen], own.estimate, marker, color=colour, markersize=4, markeredgewidth=0)
    limits = (scale.low - 3 * spread, scale.high + 3 * spread)
    axes.set(xlabel=f"{scale.title}, true", ylabel="Estimate", xlim=limits, ylim=limits)
    return axes


@_svg
def stage_matrix(title: str, matrix: Sequence[Sequence[float]], domains: Sequence[str]) -> Axes:
    count = len(domains)
    axes = _axes(1.6 + 0.45 * max(count, 3), 1.7 + 0.38 * max(count, 3), title)
    axes.pcolormesh(matrix, cmap="Blues", vmin=0.45, vmax=1, edgecolor="white", linewidth=1)
    for (stage, domain), value in np.ndenumerate(matrix):
        is_learned = domain <= stage
        axes.text(
            domain + 0.5,
            stage + 0.5,
            f"{value:.2f}",
            color="white" if value > 0.78 else "black",
            fontweight="bold" if is_learned else "normal",
            fontstyle="normal" if is_learned else "italic",
            ha="center",
            va="center",
        )
    ticks = np.arange(count) + 0.5
    short = [name if len(name) <= 18 else f"{name[:16]}…" for name in domains]
    axes.set_xticks(ticks, short, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(ticks, [str(stage + 1) for stage in range(count)])
    axes.set(xlabel="Tested on", ylabel="After stage")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    return axes
