"""A drawn chart as SVG, and several charts together as one PDF."""

import io
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Any

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from evimood.reporting.fonts import FONT, fallback_fonts

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "evimood",
    "pdf.fonttype": 3,  # embedding TrueType takes three times as long as drawing the page
    "font.size": 9.5,
    "font.sans-serif": [FONT, "Verdana", "Arial"],
    "axes.titlesize": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.columnspacing": 1,
    "figure.constrained_layout.use": False,  # whatever a matplotlibrc says
    "figure.autolayout": False,
    "text.parse_math": False,
}
_DPI = 72  # of both SVG and PDF
_GAP_INCHES = 0.15
_TITLE_POINTS, _TITLE_LINE_INCHES, _TITLE_LETTERS_PER_INCH = 11.5, 0.21, 10


@contextmanager
def chart_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield


@dataclass(frozen=True)
class Panel:
    svg: str  # its text stays text, so the browser draws any script
    drawing: Figure

    @classmethod
    def from_drawing(cls, drawing: Figure) -> Panel:
        # Laid out once, for both formats. Left to `savefig`, each would be drawn twice.
        FigureCanvasSVG(drawing)
        drawing.set_dpi(_DPI)
        ConstrainedLayoutEngine().execute(drawing)
        drawing.set_layout_engine(None)
        text = io.StringIO()
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        drawing.savefig(text, format="svg", metadata=blank)
        return cls(_compact(text.getvalue()[text.getvalue().index("<svg") :]), drawing)

    def titled_svg(self, title: str) -> str:
        return self.svg.replace(">", f"><title>{escape(title)}</title>", 1)


def _compact(svg: str) -> str:
    """Without indents, and with positions to a hundredth of a point. Text is left alone."""

    def shortened(tag: re.Match[str]) -> str:
        return re.sub(r"(?<=\d\.\d\d)\d+", "", re.sub(r" *\n", " ", tag[0]))

    return re.sub(r"<[^>]+>", shortened, re.sub(r"\n +<", "\n<", svg))


def as_pdf(title: str, panels: Sequence[Panel]) -> bytes:
    """One page, with the panels in rows under the title. It holds no date, so runs agree."""
    file = io.BytesIO()
    with chart_style():
        page = _page(title, [panel.drawing for panel in panels])
        texts = page.findobj(Text)
        fallbacks = fallback_fonts("".join(text.get_text() for text in texts))
        for text in texts if fallbacks else ():
            text.set_fontfamily([FONT, *fallbacks])
        page.savefig(file, format="pdf", metadata={"Title": title, "CreationDate": None})
    return file.getvalue()


def _page(title: str, drawings: Sequence[Figure]) -> Figure:
    across = 2 if len(drawings) in (2, 4) else min(len(drawings), 3)
    rows = [drawings[start : start + across] for start in range(0, len(drawings), across)]
    heights = [max(drawing.bbox_inches.height for drawing in row) + _GAP_INCHES for row in rows]
    step = max(drawing.bbox_inches.width for drawing in drawings) + _GAP_INCHES
    lines = textwrap.wrap(title, int(across * step * _TITLE_LETTERS_PER_INCH))
    top = sum(heights)
    height = top + _TITLE_LINE_INCHES * len(lines) + 0.15
    page = Figure((across * step, height))
    page.suptitle("\n".join(lines), y=1 - 0.08 / height, fontsize=_TITLE_POINTS)
    for row, row_height in zip(rows, heights, strict=True):
        for column, drawing in enumerate(row):
            width, tall = drawing.bbox_inches.size
            drawing.bbox_inches.bounds = (column * step + _GAP_INCHES / 2, top - tall, width, tall)
            page.artists.append(drawing)
        top -= row_height
    return page
