"""What is written as JSON: model.json, and the results of experiments."""

from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    model_serializer,
)


class Record(BaseModel):
    """A field that was never given stays out of the JSON."""

    model_config = ConfigDict(frozen=True)

    @model_serializer(mode="wrap")
    def _given_fields(self, serialise: SerializerFunctionWrapHandler) -> Any:
        return {
            name: value for name, value in serialise(self).items() if name in self.model_fields_set
        }


def with_keys(*keys: str) -> PlainSerializer:
    """For a section of the settings, of which only these keys matter."""
    return PlainSerializer(lambda section: section.model_dump(mode="json", include=set(keys)))


def without_keys(*keys: str) -> PlainSerializer:
    return PlainSerializer(lambda section: section.model_dump(mode="json", exclude=set(keys)))
