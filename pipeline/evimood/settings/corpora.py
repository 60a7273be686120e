"""The `corpora` section: where each corpus is and how to read it."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, get_args

import webencodings
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from evimood.errors import EvimoodError, suggest
from evimood.settings.base import (
    Count,
    Distinct,
    Kinds,
    Name,
    Number,
    Section,
    Weight,
    Whole,
)
from evimood.settings.scales import parse_scale

Format = Literal[
    "table",
    "daic-woz",
    "e-daic",
    "avec2013",
    "avec2014",
    "cmdc",
    "eatd",
    "modma",
    "mmpsy",
    "pdch",
    "features",
]
FileColumn = Literal["audio", "video", "openface", "transcript", "turns", "features"]
Column = Literal[
    "subject",
    "visit",
    "recording",
    "task",
    FileColumn,
    "text",
    "speaker",
    "channel",
    "track",
    "face_region",
    "score",
    "label",
    "split",
    "gender",
    "age",
    "synthetic",
    "site",
    "arm",
    "date",
]
FILE_COLUMNS: tuple[FileColumn, ...] = get_args(FileColumn)
COLUMNS: tuple[Column, ...] = get_args(Column)
OWN_FIELDS = ("age", "gender")  # the covariates that every format can give
GROUPING_COLUMNS = ("site", "arm")
ORDER_COLUMNS = ("visit_order", "days_since_first")
_KNOWN_COVARIATES = (*OWN_FIELDS, *GROUPING_COLUMNS, "date")
_TABLE_KEYS = (
    "participant_only",
    "diarize",
    "interviewer_voice",
    "speaker",
    "interviewer",
    "channel",
    "track",
    "encoding",
    "transcript_encoding",
    "sheet",
    "columns",
    "files",
    "items",
    "gender_codes",
    "missing_codes",
    "visit_names",
    "repeats",
)
# These decide what is extracted, and a published folder is past that.
_EXTRACTION_KEYS = ("scale", "filters", "face_region", "transcribe", "language")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def known_encoding(name: str) -> str:
    if webencodings.lookup(name) is None:
        raise ValueError(f"'{name}' is not an encoding. Name one such as cp1252, gbk or shift_jis.")
    return name


Names = Annotated[Distinct[str], BeforeValidator(_listed)]
Encoding = Annotated[str, AfterValidator(known_encoding)]


Area = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the picture
WHOLE_PICTURE: Area = (0.0, 0.0, 1.0, 1.0)
_HALVES: dict[str, Area] = {
    "left": (0.0, 0.0, 0.5, 1.0),
    "right": (0.5, 0.0, 1.0, 1.0),
    "top": (0.0, 0.0, 1.0, 0.5),
    "bottom": (0.0, 0.5, 1.0, 1.0),
}


def parse_area(value: Any) -> Area:
    """A half of the picture by name, or four numbers as a list or as text."""
    text = " ".join(map(str, _listed(value))).strip().casefold()
    with suppress(ValueError):
        left, top, right, bottom = _HALVES.get(text) or map(float, text.replace(",", " ").split())
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    raise ValueError(
        "is not a region. Write left, right, top or bottom, or the left, top, right and bottom "
        "edges as shares of the picture, as in 0.5 0 1 0.5"
    )


def area_option(value: Any) -> Area:
    """For a region given to a command or a function."""
    try:
        return WHOLE_PICTURE if value is None else parse_area(value)
    except ValueError as error:
        raise EvimoodError(f"The face region {value!r} {error}.") from None


class FilterSettings(Section):
    tasks: Names | None = None
    min_seconds: Weight = 0

    def keeps_task(self, task: str | None) -> bool:
        return not self.tasks or (task or "").casefold() in map(str.casefold, self.tasks)


class ItemSettings(Section):
    columns: Distinct[str] = Field(min_length=1)
    most_missing: Whole = 0
    lowest: Number | None = None
    highest: Annotated[tuple[Number, ...], BeforeValidator(_listed)] | None = None
    reverse: Names | None = None  # an empty list declares that no item needs it
    answers: dict[str, Number] = {}

    @model_validator(mode="after")
    def _lists_fit_the_columns(self) -> Self:
        if self.highest is not None and len(self.highest) not in {1, len(self.columns)}:
            raise ValueError(
                f"highest lists {len(self.highest)} numbers for {len(self.columns)} columns. "
                "Give one number, or one for each column."
            )
        for name in self.reverse or ():
            if name not in self.columns:
                raise ValueError(
                    f"reverse: '{name}' is not in columns. {suggest(name, self.columns)}"
                )
        return self


def _by_column(codes: Any) -> Any:
    if isinstance(codes, dict):
        return codes
    return {"all": codes} if _listed(codes) else {}


def _covariate(name: str) -> str:
    key = re.sub(r"[\s_-]+", "_", name).casefold()
    if key in _KNOWN_COVARIATES:
        return key
    if key in (*COLUMNS, *ORDER_COLUMNS, "recordings"):
        raise ValueError(f"Evimood has its own use for a column '{name}'. Rename it in the table.")
    return name


MissingCodes = Annotated[dict[str, Names], BeforeValidator(_by_column)]
Covariates = Annotated[
    Distinct[Annotated[str, AfterValidator(_covariate)]], BeforeValidator(_listed)
]


class CorpusSettings(Section):
    format: Format
    path: str = Field(min_length=1)
    scale: str | None = None
    cutoff: Number | None = None
    label_means: str | None = None
    split: Literal["by-subject", "official", "none"] = "by-subject"
    kinds: Kinds | Literal["all"] = "all"
    filters: dict[Name, FilterSettings] = {}
    face_region: Annotated[Area, BeforeValidator(parse_area)] = WHOLE_PICTURE
    transcribe: bool = False
    language: str | None = None
    unrelated_to: Annotated[Distinct[Name], BeforeValidator(_listed)] = ()
    covariates: Covariates | None = None
    visit_order: Names = ()
    participant_only: bool = False
    diarize: bool = False
    interviewer_voice: str | None = Field(default=None, min_length=1)
    check_voices: bool = True
    speaker: Names = ()
    interviewer: Names = ()
    channel: Count | None = None
    track: Count | None = None
    encoding: Encoding | None = None
    transcript_encoding: Encoding | None = None
    sheet: str | None = None
    columns: dict[Column, str] = {}
    files: dict[FileColumn, str] = {}
    items: ItemSettings | None = None
    gender_codes: dict[str, Literal["female", "male", "other"]] = {}
    missing_codes: MissingCodes = {}
    visit_names: dict[str, str] = {}
    repeats: Literal["visits", "first", "last"] | None = None

    def source_of(self, column: str) -> str:
        """What the table calls it."""
        return next((name for own, name in self.columns.items() if own == column), column)

    @property
    def named_columns(self) -> list[str]:
        """The table's columns that these settings name."""
        covariates = map(self.source_of, self.covariates or ())
        return [*self.columns.values(), *(self.items.columns if self.items else ()), *covariates]

    @field_validator("scale")
    @classmethod
    def _known_scale(cls, name: str | None) -> str | None:
        if name is not None:
            parse_scale(name)
        return name

    @model_validator(mode="after")
    def _table_keys_need_a_table(self) -> Self:
        for key in _TABLE_KEYS:
            if self.format != "table" and getattr(self, key):
                raise ValueError(f"{key} is for tables; {self.format} needs none. Remove it.")
        return self

    @model_validator(mode="after")
    def _missing_codes_name_columns(self) -> Self:
        known = [*COLUMNS, "items", "all", *(self.covariates or ())]
        for name in self.missing_codes.keys() - known:
            raise ValueError(f"missing_codes: '{name}' is not a column. {suggest(name, known)}")
        return self

    @model_validator(mode="after")
    def _one_voice_needs_no_diarization(self) -> Self:
        if self.diarize and self.participant_only:
            raise ValueError(
                "participant_only says that no one else speaks, and diarize that someone does. "
                "Remove one."
            )
        return self

    @model_validator(mode="after")
    def _published_features_are_final(self) -> Self:
        for key in _EXTRACTION_KEYS if self.format == "features" else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(
                    f"{key} was settled when these features were extracted. Remove it."
                )
        return self

    @model_validator(mode="after")
    def _visit_names_need_a_pattern(self) -> Self:
        if self.visit_names and not any("{visit}" in pattern for pattern in self.files.values()):
            raise ValueError(
                "visit_names is for a pattern in files that holds {visit}. Add one, or remove it."
            )
        return self
