"""The copies of its exports that a page carries. Chromium will not download a local file."""

import base64
import zlib
from collections.abc import Iterable
from pathlib import Path

from evimood.reporting.blocks import Block, Figure, Table, flattened
from evimood.reporting.exports import panel_names

_LARGEST = 500_000  # bytes; the link to a larger export leads to its file


class Downloads:
    """`folder` holds what `export` wrote for these blocks. With none, nothing is carried."""

    def __init__(self, blocks: Iterable[Block], folder: Path | None) -> None:
        self._folder = folder
        self.spans: dict[str, tuple[int, int]] = {}  # of each file's bytes, once unpacked
        together = bytearray()
        # As neighbours in one stream, the PDFs share their letters' outlines.
        for file in sorted(_files(blocks, folder)) if folder else ():
            if file.stat().st_size <= _LARGEST:
                start = len(together)
                together += file.read_bytes()
                self.spans[file.name] = start, len(together)
        self.packed = base64.b64encode(zlib.compress(together)).decode()

    def svgs(self, figure: Figure) -> list[str]:
        """As exported, since the panels on the page are themselves the copies."""
        if not self._folder:
            return [panel.svg for panel in figure.panels]
        files = (self._folder / "figures" / name for name in panel_names(figure))
        return [file.read_text(encoding="utf-8") for file in files]


def _files(blocks: Iterable[Block], folder: Path) -> Iterable[Path]:
    for block in flattened(blocks):
        if isinstance(block, Table):
            yield from (folder / "tables" / f"{block.name}.{kind}" for kind in ("csv", "tex"))
        elif isinstance(block, Figure) and block.panels:
            yield folder / "figures" / f"{block.name}.pdf"
