"""From blocks to one HTML file that loads nothing else."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from evimood.reporting.blocks import Block, Cell, Column, Table, flattened
from evimood.reporting.downloads import Downloads
from evimood.reporting.exports import panel_names
from evimood.statistics.bootstrap import Estimate

_TEMPLATES = Path(__file__).parent / "templates"
LONGEST_WHOLE, ROWS_SHOWN = 60, 20  # a longer table is shown that many rows at a time
_SCRIPTS = ("tables.js", "downloads.js", "folds.js")
_LONGEST_NAME = 32
_MOST_NAMING_COLUMNS = 3
MOST_ROWS = 12_000  # that a page carries in all; the CSV files have every one


def render(
    title: str,
    blocks: Sequence[Block],
    links: Mapping[str, str],
    exports: str,
    synthetic: Sequence[str] = (),
    folder: Path | None = None,
) -> str:
    """`exports` is the folder of its tables and figures, relative to the page.

    Given the page's own `folder`, it carries copies of those files, so that its links download.
    """
    script = "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    rows = sum(len(block.rows) for block in flattened(blocks) if isinstance(block, Table))
    return template("page.html").render(
        title=title,
        blocks=blocks,
        links=links,
        exports=exports,
        downloads=Downloads(blocks, folder / exports if folder else None),
        synthetic=synthetic,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        rows_shown=ROWS_SHOWN,
        longest_whole=LONGEST_WHOLE,
        share_carried=min(1, MOST_ROWS / max(rows, 1)),
        version=version("evimood"),
    )


def template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters.update(
        prose=_prose,
        shown=_shown,
        styles=_styles,
        naming_columns=_naming_columns,
        panel_names=panel_names,
    )
    return environment.get_template(name)


def _naming_columns(table: Table) -> int:
    """How many of the first columns it takes to tell the rows apart. They stay in view."""
    first = table.columns[:_MOST_NAMING_COLUMNS]
    for count, column in enumerate(first, 1):
        if count > 1 and (column.digits or column.is_share):  # a measure names nothing
            break
        if len({tuple(row[:count]) for row in table.rows}) == len(table.rows):
            return count
    return next(
        (n for n, column in enumerate(first) if n and column.digits is not None), len(first)
    )


def _prose(text: str) -> Markup:
    bold = re.sub(r"\*\*(.+?)\*\*", r"<strong>\1</strong>", str(escape(text)))
    return Markup(re.sub(r"`(.+?)`", r"<code>\1</code>", bold))


def _styles(table: Table) -> list[str]:
    """For each column. Names stay on one line, and sentences wrap."""

    def style(position: int) -> str:
        if table.columns[position].digits is not None:
            return "number"
        is_prose = any(len(str(row[position] or "")) > _LONGEST_NAME for row in table.rows)
        return "prose" if is_prose else "name"

    return [style(position) for position in range(len(table.columns))]


def _shown(rows: Sequence[Sequence[Cell]], table: Table) -> list[list[str]]:
    """In a wide table, the style puts an interval on a line of its own."""

    def show(column: Column, cell: Cell) -> str:
        return (
            column.show(cell).replace(" (", "\n(")
            if isinstance(cell, Estimate)
            else column.show(cell)
        )

    return [list(map(show, table.columns, row, strict=True)) for row in rows]
