"""A questionnaire's score from its items, checked against the scale."""

import math
import re
from dataclasses import dataclass
from functools import partial
from statistics import StatisticsError, correlation, fmean

from evimood.corpora import cells
from evimood.corpora.table.codes import Decoder, or_declared
from evimood.errors import DamagedInputError
from evimood.media.tables import Row, column_key, is_missing, parse_number
from evimood.settings.corpora import ItemSettings
from evimood.settings.scales import Scale

_DEFAULT_HIGHEST = 3  # answer to an item, where the scale is a plain range
_MIN_ROWS_TO_CORRELATE = 5

Points = list[float | None]  # each item's answer above its lowest, not yet reversed


@dataclass(frozen=True)
class Coding:
    lowest: float
    spans: tuple[float, ...]  # each item's highest answer less its lowest


class ItemScorer:
    """Raises DamagedInputError where the settings, or the answers, do not fit the scale."""

    def __init__(
        self, rows: list[Row], items: ItemSettings, scale: Scale, decoder: Decoder
    ) -> None:
        self._items, self._scale = items, scale
        self._coding = _coding(items, scale)
        published = scale.questionnaire.answers if scale.questionnaire else {}
        self._by_wording = {wording: self._coding.lowest + n for wording, n in published.items()}
        self._declared = {cells.comparable(text): code for text, code in items.answers.items()}
        self._answers = self._labelled_answers(rows, decoder)
        self._points: list[Points] = []

    def is_answered(self, row: Row) -> bool:
        return not all(map(is_missing, self._answers[row.number].cells.values()))

    def score(self, row: Row) -> float | None:
        """Prorated: a missing item gets the same fraction of its range as the answered ones."""
        columns, spans = self._items.columns, self._coding.spans
        points = [
            cells.cell(self._answers[row.number], column, or_declared(partial(self._parse, span)))
            for column, span in zip(columns, spans, strict=True)
        ]
        self._points.append(points)
        answered = [
            (span - value if column in (self._items.reverse or ()) else value, span)
            for column, value, span in zip(columns, points, spans, strict=True)
            if value is not None
        ]
        if not answered or len(points) - len(answered) > self._items.most_missing:
            return None
        reached, possible = map(sum, zip(*answered, strict=True))
        return self._scale.low + reached * (self._scale.high - self._scale.low) / possible

    def notes(self) -> list[str]:
        """What was assumed for the rows scored, and the answers do not confirm."""
        return [*self._coding_notes(), *self._reversal_notes()]

    def _labelled_answers(self, rows: list[Row], decoder: Decoder) -> dict[int, Row]:
        """SPSS's labels if all are known, or else the codes. A mix would shift some answers."""
        coded, worded = {}, {}
        for row in rows:
            codes = {column_key(item): decoder.answer(row, item) for item in self._items.columns}
            labels = {
                item: code and (decoder.label(item, code) or code) for item, code in codes.items()
            }
            coded[row.number], worded[row.number] = Row(row.number, codes), Row(row.number, labels)
        wordings = {text for row in worded.values() for text in row.cells.values() if text}
        if all(self._code_of(text) is not None for text in wordings):
            return worded
        if self._items.lowest is None:
            self._check_labelled_coding(decoder)
        return coded

    def _check_labelled_coding(self, decoder: Decoder) -> None:
        for item, span in zip(self._items.columns, self._coding.spans, strict=True):
            labelled = {code for code in range(int(span) + 2) if decoder.label(item, str(code))}
            if len(labelled) == span + 1 and min(labelled) != self._coding.lowest:
                raise DamagedInputError(
                    f"it labels the answers of {item} from {min(labelled)}. Set `items.lowest`"
                )

    def _code_of(self, wording: str) -> float | None:
        if self._declared and (code := self._declared.get(cells.comparable(wording))) is not None:
            return code
        plain = " ".join(wording.casefold().split())
        unnumbered = re.sub(r"^[\W\d]+|[\W\d]+$", "", plain)  # as in "1 - Several days"
        return self._by_wording.get(plain, self._by_wording.get(unnumbered))

    def _parse(self, span: float, text: str) -> float | None:
        code, lowest = self._code_of(text), self._coding.lowest
        try:
            code = parse_number(text) if code is None else code
        except ValueError:
            raise ValueError(
                "is neither a number nor a known answer. Give its number in `items.answers`"
            ) from None
        if code is not None and not lowest <= code <= lowest + span:
            raise ValueError(
                f"is outside this item's range, {lowest:g} to {lowest + span:g}. Correct it, check "
                "the order of `items.columns`, or give the coding in `items.lowest` and `highest`"
            )
        return None if code is None else code - lowest

    def _coding_notes(self) -> list[str]:
        """Items counted from 0 and from 1 look alike until one reaches the end of its range."""
        lowest, span = self._coding.lowest, max(self._coding.spans)
        texts = {text for row in self._answers.values() for text in row.cells.values()}
        is_numbered = any(not is_missing(text) and self._code_of(text) is None for text in texts)
        decisive, other = (0, 1) if lowest == 0 else (span, 0)
        is_confirmed = any(decisive in points for points in self._points)
        if self._items.lowest is not None or is_confirmed or not is_numbered:
            return []
        return [
            f"Items are read as counted from {lowest:g}, but no answer is {lowest + decisive:g}. "
            f"If they count from {other}, every score is wrong. Say which with `items.lowest`."
        ]

    def _reversal_notes(self) -> list[str]:
        questionnaire = self._scale.questionnaire
        if not (questionnaire and questionnaire.reversed_items) or self._items.reverse is not None:
            return []
        positions = [number - 1 for number in questionnaire.reversed_items]
        remedy = (
            f"Set `items.reverse` to [{', '.join(self._items.columns[n] for n in positions)}] "
            "if the table holds the answers as given, or to [] if they are already reversed"
        )
        if self._items.answers or _correlate_negatively(self._points, positions):
            raise DamagedInputError(f"its reverse-scored items do not look reversed. {remedy}")
        return [f"The reverse-scored items are taken to be reversed already. {remedy}."]


def _coding(items: ItemSettings, scale: Scale) -> Coding:
    count, questionnaire = len(items.columns), scale.questionnaire
    if questionnaire is None:
        return _range_coding(items, scale)
    if count != len(questionnaire.spans):
        raise DamagedInputError(
            f"`items.columns` lists {count} items, but {scale.title} has "
            f"{len(questionnaire.spans)}. List them all, and no others, or name the right scale"
        )
    widest, lowest = max(questionnaire.spans), items.lowest
    if lowest is None:
        implied = max(items.highest) - widest if items.highest else None
        lowest = implied if implied in (0, 1) else questionnaire.lowest
    spans = tuple(highest - lowest for highest in items.highest or ())
    if spans in {(), (widest,)}:
        return Coding(lowest, questionnaire.spans)
    if sorted(spans) != sorted(questionnaire.spans):
        raise DamagedInputError(
            f"items from {lowest:g} to {lowest + max(spans):g} do not fit {scale.title}, whose "
            f"items have {' or '.join(str(n + 1) for n in sorted(set(questionnaire.spans)))} "
            "answers. Correct `items.lowest` and `highest`, or name the right scale"
        )
    return Coding(lowest, spans)


def _range_coding(items: ItemSettings, scale: Scale) -> Coding:
    count, lowest = len(items.columns), items.lowest or 0
    highest = items.highest or (_DEFAULT_HIGHEST,)
    spans = tuple(top - lowest for top in highest) * (count // len(highest))
    # Only a declared coding is moved, from 1 to 0 or from 0 to 1, to start where the scale does.
    starts_right = scale.low in ({0} if items.lowest is None else {count * lowest, 0, count})
    if min(spans) <= 0 or not starts_right or not math.isclose(sum(spans), scale.high - scale.low):
        raise DamagedInputError(
            f"{count} items from {lowest:g} to {max(highest):g} add up to between "
            f"{count * lowest:g} and {count * lowest + sum(spans):g}, but the scale is "
            f"{scale.low:g} to {scale.high:g}. Correct `scale`, or `items.columns`, `lowest` and "
            "`highest`, which may list a number for each item"
        )
    return Coding(lowest, spans)


def _correlate_negatively(rows: list[Points], positions: list[int]) -> bool:
    """Whether these items fall as the others rise, as they do before they are reversed."""
    chosen, others = [], []
    for points in rows:
        answered = {n: value for n, value in enumerate(points) if value is not None}
        if len(answered) == len(points):
            chosen.append(fmean(answered[n] for n in positions))
            others.append(fmean(answered[n] for n in answered if n not in positions))
    try:
        return len(chosen) >= _MIN_ROWS_TO_CORRELATE and correlation(chosen, others) < 0
    except StatisticsError:  # one half never varies
        return False
