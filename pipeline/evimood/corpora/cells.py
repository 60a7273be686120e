"""The meaning of single cells. Each parser raises ValueError with the cause and the remedy."""

import re
from collections.abc import Callable, Mapping

from evimood.corpora.manifest import Split
from evimood.errors import DamagedInputError
from evimood.media import limits
from evimood.media.sources import Source
from evimood.media.tables import (
    Row,
    is_missing,
    is_spreadsheet_error,
    parse_id,
    parse_number,
    plain_digits,
)
from evimood.settings.scales import Scale

_MAX_AGE = 120
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_GENDERS = {
    **dict.fromkeys(("f", "female", "woman", "女"), "female"),
    **dict.fromkeys(("m", "male", "man", "男"), "male"),
}
_FLAGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "checked"), 1),
    **dict.fromkeys(("0", "false", "f", "no", "n", "unchecked"), 0),
}


def cell[Value](row: Row, column: str, parse: Callable[[str], Value]) -> Value:
    """The parsed cell. The error names the row, the column and the value."""
    try:
        return parse(row[column])
    except ValueError as error:
        raise DamagedInputError(
            f"row {row.number}: {column} {row[column][:40]!r} {error}"
        ) from None


def score_on(scale: Scale | None) -> Callable[[str], float | None]:
    def parse(text: str) -> float | None:
        score = parse_number(text)
        if score is not None and scale and not scale.low <= score <= scale.high:
            raise ValueError(
                f"is outside the scale, {scale.low:g} to {scale.high:g}. "
                "Correct it, leave it empty if it is unknown, or name the right scale"
            )
        return score

    return parse


def score_file(source: Source, scale: Scale | None, notes: list[str]) -> float | None:
    """A file that holds one number. If it is damaged, only that score is lost."""
    try:
        return score_on(scale)(source.read_text(limits.TRANSCRIPT_BYTES).strip())
    except ValueError as error:
        notes.append(f"{source}: the score {error}.")
    except DamagedInputError as error:
        notes.append(f"{source}: {error}.")
    return None


def require_id(text: str) -> None:
    """Refuses an id that a spreadsheet has mangled, which could merge different people."""
    if is_spreadsheet_error(text):
        raise ValueError("is a spreadsheet's error, not an id. Write the id, or remove the row")
    if _ROUNDED.fullmatch(text):
        raise ValueError(
            "is a rounded number, not an id. Export the table again with this column as text"
        )


def is_inexact_age(text: str) -> bool:
    """Such as 90+ or 25-34."""
    return _number(text) is None and not is_missing(text) and any(map(str.isdecimal, text))


def age(text: str) -> float | None:
    years = None if is_inexact_age(text) else parse_number(text)
    if years is not None and not 0 <= years <= _MAX_AGE:
        raise ValueError(f"is not an age from 0 to {_MAX_AGE} years. Correct it")
    return years


def is_flag(text: str) -> bool:
    return _code(text) in _FLAGS


def flag(text: str) -> int | None:
    if is_missing(text):
        return None
    if (value := _FLAGS.get(_code(text))) is None:
        raise ValueError("is neither 1 nor 0. Write 1, 0, or leave the cell empty")
    return value


def split(text: str) -> Split | None:
    if is_missing(text):
        return None
    if _code(text) not in _SPLITS:
        raise ValueError("is not a split. Write train, dev or test")
    return _SPLITS[_code(text)]


def channel(text: str) -> int | None:
    number = {"left": 1.0, "right": 2.0}.get(text.casefold()) or parse_number(text)
    if number is not None and (number < 1 or number != int(number)):
        raise ValueError("is not a channel. Write left, right, or a number counted from 1")
    return None if number is None else int(number)


def track(text: str) -> int | None:
    number = parse_number(text)
    if number is not None and (number < 1 or number != int(number)):
        raise ValueError("is not a sound track. Write a number counted from 1")
    return None if number is None else int(number)


def gender_by(codes: Mapping[str, str]) -> Callable[[str], str | None]:
    known = _GENDERS | {_code(code): gender for code, gender in codes.items()}

    def parse(text: str) -> str | None:
        code = _code(text)
        if code in known:
            return known[code]
        if _number(code) is not None:  # corpora disagree on whether 1 is male or female
            raise ValueError("is a code. Say what it means, as in gender_codes: {1: male}")
        return None if is_missing(text) or code == "unknown" else code

    return parse


def comparable(text: str) -> float | str:
    """Equal for two spellings of one code, such as -99 and -99.00, or UNK and unk."""
    number = _number(text)
    return " ".join(text.casefold().split()) if number is None else number


def _number(text: str) -> float | None:
    try:
        return parse_number(text)
    except ValueError:
        return None


def _code(text: str) -> str:
    return parse_id(plain_digits(text)).casefold().rstrip(".")
