"""What every section of params.yaml has in common."""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from evimood.errors import suggest

Item = TypeVar("Item")
Preset = Literal["default", "paper"]


def is_folder_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w-]{0,63}", name))


def _folder_name(name: str) -> str:
    if not is_folder_name(name):
        raise ValueError(
            f"'{name}' cannot name a folder. Use up to 64 letters, digits, '-' and '_'."
        )
    return name


def _import_path(path: str) -> str:
    module, _, name = path.partition(":")
    if not all(map(str.isidentifier, [*module.split("."), *name.split(".")])):
        raise ValueError(f"'{path}' does not name a class. Write module:Class, as in my_lab:Model.")
    return path


def _distinct[Item](items: tuple[Item, ...]) -> tuple[Item, ...]:
    for item in items:
        if items.count(item) > 1:
            raise ValueError(f"'{item}' is listed twice. Remove one.")
    return items


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"found {value}, expected a number. Give one.")
    return value


Name = Annotated[str, AfterValidator(_folder_name)]
ImportPath = Annotated[str, AfterValidator(_import_path)]
Distinct = Annotated[tuple[Item, ...], AfterValidator(_distinct)]
Whole = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0)]
Count = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=1)]
Number = Annotated[float, BeforeValidator(_not_a_flag)]
Positive = Annotated[Number, Field(gt=0)]
Weight = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
ProperShare = Annotated[Number, Field(gt=0, lt=1)]
Seeds = Annotated[Distinct[Annotated[Whole, Field(lt=2**31)]], Field(min_length=1)]
# Plugins and published folders bring kinds too, so the names are checked when corpora are read.
Kinds = Annotated[Distinct[Name], Field(min_length=1)]


def switches(names: Iterable[str]) -> BeforeValidator:
    """For a list of some of these names, or the word `all`."""
    known = list(names)

    def chosen(value: Any) -> list[str]:
        listed = list(value) if isinstance(value, list | tuple) else [value]
        for name in listed:
            if name not in (*known, "all"):
                raise ValueError(f"{name!r} is not allowed. {suggest(name, [*known, 'all'])}")
        return [name for name in known if name in listed or "all" in listed]

    return BeforeValidator(chosen)


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        validate_default=True,  # so that a default hashes like the same value written out
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {k: v for k, v in values.items() if v is not None or k not in cls.model_fields}


def changed[AnySection: Section](section: AnySection, changes: Mapping[str, Any]) -> AnySection:
    """A checked copy, with new values at these dotted keys."""
    document = section.model_dump()
    for key, value in changes.items():
        *parents, last = key.split(".")
        reduce(dict.__getitem__, parents, document)[last] = value
    return type(section).model_validate(document)


def defaults_replaced[AnySection: Section](
    section: AnySection, changes: Mapping[str, Any]
) -> AnySection:
    """Like `changed`, but only at the keys that hold their default."""

    def is_default(key: str) -> bool:
        *parents, last = key.split(".")
        holder: Any = section
        for name in parents:
            holder = holder[name] if isinstance(holder, dict) else getattr(holder, name)
        return getattr(holder, last) == type(holder).model_fields[last].default

    return changed(section, {key: value for key, value in changes.items() if is_default(key)})
