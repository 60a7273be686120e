"""Installed fonts for the letters that matplotlib's default lacks. A PDF must carry its fonts."""

from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FaceFlags, FT2Font

FONT = "DejaVu Sans"  # comes with matplotlib


def fallback_fonts(text: str) -> list[str]:
    """The families to try after `FONT`. A letter that no font has is drawn as a box."""
    default = font_manager.get_font(font_manager.findfont(FONT))
    missing = {c for c in text if c.isprintable() and not default.get_char_index(ord(c))}
    return list(dict.fromkeys(filter(None, map(_family_with, sorted(missing)))))


@cache
def _family_with(letter: str) -> str | None:
    for path, codes in _installed().items():
        if ord(letter) in codes:
            font_manager.fontManager.addfont(path)  # it may be newer than matplotlib's own list
            return FT2Font(path).family_name
    return None


@cache
def _installed() -> dict[str, frozenset[int]]:
    """The characters of each outline font, with plain sans-serif ones first."""

    def preference(path: str) -> tuple[bool, bool, str]:
        return "Sans" not in Path(path).name, "Regular" not in Path(path).name, path

    fonts = {}
    for path in sorted(font_manager.findSystemFonts(), key=preference):
        try:
            font = FT2Font(path)
        except OSError, RuntimeError:
            continue
        if FaceFlags.SCALABLE in font.face_flags and FaceFlags.COLOR not in font.face_flags:
            fonts[path] = frozenset(font.get_charmap())
    return fonts
