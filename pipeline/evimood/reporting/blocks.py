"""What a page is made of. Prose may hold **bold** and `code`; a table's cells are plain text."""

from collections.abc import Sequence
from dataclasses import dataclass

from evimood.reporting.wording import number, with_bounds
from evimood.statistics.bootstrap import Estimate

Cell = str | float | Estimate | None


@dataclass(frozen=True)
class Heading:
    text: str
    anchor: str = ""  # a heading with one is a main one, and is listed at the top of the page


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: str = ""  # `warning`, `quiet` or `verbatim`


@dataclass(frozen=True)
class Bullets:
    items: Sequence[tuple[str, str]]  # a sentence, and a link to the details


@dataclass(frozen=True)
class Column:
    title: str
    digits: int | None = 2  # None for text
    is_share: bool = False

    def show(self, cell: Cell) -> str:
        if cell is None or isinstance(cell, str):
            return cell or ("" if self.digits is None else "–")
        if isinstance(cell, Estimate):
            return with_bounds(cell, self.digits or 0, self.is_share)
        return number(cell, self.digits or 0, self.is_share)


def text(title: str) -> Column:
    return Column(title, None)


def count(title: str) -> Column:
    return Column(title, 0)


def share(title: str, digits: int = 0) -> Column:
    return Column(f"{title}, %", digits, True)


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    panels: Sequence[str]  # SVG


Block = Heading | Paragraph | Bullets | Table | Figure


def not_run(what: str, setting: str) -> Paragraph:
    return Paragraph(f"**{what}**: not run. Set `{setting}` in params.yaml.", "quiet")
