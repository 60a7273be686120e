"""Errors that a user can act on. They are shown without a traceback."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_MOST_LISTED = 10


class EvimoodError(Exception):
    """Stops the run. The message names the file or key, the cause and the remedy."""


class DamagedInputError(EvimoodError):
    """A file's content is unusable, so trying again cannot help.

    The message omits the file's name: it is cached by content, and the caller adds the name.
    """

    source: object = None  # the file at fault


def suggest(wrong: object, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choice, or all of them."""
    known = list(choices)
    if close := get_close_matches(str(wrong).lower(), known, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(known)}." if known else "There is none to choose from yet."


def raise_problems(heading: str, problems: Sequence[str]) -> None:
    """Stops with the problems listed together, so that one round of edits corrects them."""
    if not problems:
        return
    lines = [f"  - {problem}" for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"  ... and {len(problems) - _MOST_LISTED} more")
    raise EvimoodError("\n".join([f"{heading}:", *lines]))
