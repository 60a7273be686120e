"""`text`: mBERT embeddings of the participant's sentences."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from evimood.extractors.base import Modality, Rows, Weights, Words
from evimood.extractors.built_in import BuiltIn, ParamChanges
from evimood.extractors.recipes import WeightsIdentity
from evimood.runtime.layout import Study
from evimood.runtime.weights import MBERT

if TYPE_CHECKING:
    import pyarrow as pa

    from evimood.extractors.requests import Request


class Text(BuiltIn):
    class Settings(BuiltIn.Settings):
        precision: Literal["fp32", "mixed"]
        keep_tokens: bool = Field(default=False, exclude_if=lambda keeps: not keeps)
        pooling: str = "mean"
        weights: WeightsIdentity

    settings: Settings
    name, version, revision = "text", 1, 1
    input = "words"
    modality = Modality(
        "text",
        is_embedding=True,
        is_timed=False,
        least_amount=1,
        unit="sentences",
        weight_column="tokens",
    )
    cost = 0.0075
    libraries = ("torch", "tokenizers")

    @classmethod
    def from_study(cls, study: Study) -> Self:
        chosen = study.params.features.text.model_dump()
        return cls(cls.Settings(**chosen, weights=WeightsIdentity.of(MBERT)))

    def as_params(self) -> ParamChanges:
        return {"features.text": self.settings.model_dump(include={"precision", "keep_tokens"})}

    @property
    def methods(self) -> str:
        is_mixed = self.settings.precision == "mixed"
        return (
            "Each sentence was embedded as the mean last state of multilingual BERT [devlin2019]"
            f"{', with most matrix products in 8-bit integers' * is_mixed}."
        )

    @property
    def weights(self) -> list[Weights]:
        return [MBERT]

    @property
    def uses_gpu(self) -> bool:
        return self.settings.precision == "fp32"

    @property
    def schema(self) -> pa.Schema:
        from evimood.extractors.text_embeddings import schema

        return schema(self.settings.keep_tokens)

    def extract_batch(self, batch: Sequence[Words]) -> Iterable[Rows]:
        from evimood.extractors.text_embeddings import embed_texts

        return embed_texts(batch, self.context, self.settings.precision)

    def is_affected(self, requests: Sequence[Request]) -> bool:
        from evimood.extractors.tokens import is_affected

        return is_affected(requests[0], self.context.weights)
