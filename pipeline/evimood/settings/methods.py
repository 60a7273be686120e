"""A user's own method, under `severity.methods` or `sequential.methods`."""

from collections.abc import Collection

from pydantic import AfterValidator, JsonValue

from evimood.settings.base import ImportPath, Section


class MethodSettings(Section):
    estimator: ImportPath
    settings: dict[str, JsonValue] = {}  # its keyword arguments


def not_named(built_in: Collection[str]) -> AfterValidator:
    def checked(methods: dict[str, MethodSettings]) -> dict[str, MethodSettings]:
        for name in methods.keys() & built_in:
            raise ValueError(f"'{name}' is one of Evimood's methods. Give yours another name.")
        return methods

    return AfterValidator(checked)
