"""`text`: embeddings of the participant's sentences, by mBERT or by any other encoder."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, PositiveInt

from evimood.extractors.base import Modality, Rows, Weights, Words
from evimood.extractors.built_in import ParamChanges
from evimood.extractors.encoders.choosing import choose_encoder
from evimood.extractors.encoders.extractor import EncoderExtractor
from evimood.extractors.recipes import WeightsIdentity
from evimood.extractors.text.declared import Declared
from evimood.runtime.hub import pinned_model
from evimood.runtime.layout import Study
from evimood.runtime.weights import MBERT

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from evimood.extractors.requests import Request

_MBERT_WIDTH = 768


class Text(EncoderExtractor):
    class Settings(EncoderExtractor.Settings):
        precision: Literal["fp32", "mixed"]
        keep_tokens: bool = Field(default=False, exclude_if=lambda keeps: not keeps)
        pooling: str = "mean"
        width: PositiveInt = Field(default=_MBERT_WIDTH, exclude_if=lambda n: n == _MBERT_WIDTH)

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
    libraries = ("torch", "tokenizers", "transformers")

    @classmethod
    def from_study(cls, study: Study) -> Self:
        chosen = study.params.features.text
        options = chosen.model_dump(exclude={"model"})
        if pinned_model(chosen.model) is MBERT:  # whose recipe is known without a download
            settings = cls.Settings(**options, weights=WeightsIdentity.of(MBERT))
            return cls(settings, Path(MBERT.folder))
        folder, identity = choose_encoder(study, cls.key(), chosen.model)
        declared = Declared.of(folder)
        options |= {"pooling": " and ".join(declared.poolings), "width": declared.width}
        return cls(cls.Settings(**options, weights=identity), folder.path)

    def as_params(self) -> ParamChanges:
        options = self.settings.model_dump(include={"precision", "keep_tokens"})
        return {f"features.text.{key}": value for key, value in options.items()}

    @property
    def is_mbert(self) -> bool:
        return self.settings.weights == WeightsIdentity.of(MBERT)

    @property
    def methods(self) -> str:
        settings = self.settings
        how = f"by a pretrained encoder ({settings.weights.title}) with {settings.pooling} pooling"
        if self.is_mbert:
            how = "as the mean last state of multilingual BERT [devlin2019]"
        rounding = ", with most matrix products in 8-bit integers" * (settings.precision == "mixed")
        return f"Each sentence was embedded {how}{rounding}."

    @property
    def weights(self) -> list[Weights]:
        return [MBERT] * self.is_mbert

    @property
    def uses_gpu(self) -> bool:
        return self.settings.precision == "fp32"

    @property
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        from evimood.extractors.entries import embedding_type, timed_schema

        further = {"token_ids": pa.list_(pa.int32())} if self.settings.keep_tokens else {}
        if not self.is_mbert:  # whose new rows must go together with those already stored
            further["turn"] = pa.int32()
        embedding = embedding_type(self.settings.width)
        return timed_schema(sentence=pa.int32(), tokens=pa.int32(), embedding=embedding, **further)

    def extract_batch(self, batch: Sequence[Words]) -> Iterable[Rows]:
        from evimood.extractors.text.embeddings import embed_texts, encoder_at

        encoder = encoder_at(self.settings.precision, self.folder, self.is_mbert, self.context)
        return embed_texts(batch, self.folder, encoder, self.context)

    def answers(self, rows: pa.Table) -> np.ndarray:
        """Each turn is one. mBERT's rows tell turns apart only by their times, if they have any."""
        import numpy as np

        turns = rows["turn" if "turn" in rows.column_names else "time"].fill_null(-1).to_numpy()
        return np.cumsum(np.diff(turns, prepend=turns[0]) != 0)

    def is_affected(self, requests: Sequence[Request]) -> bool:
        """Revision 0 ended sentences at abbreviations, and embedded text that mBERT cannot read."""
        import pyarrow.parquet as pq

        from evimood.extractors.text.tokens import load_tokeniser

        text = load_tokeniser(self.folder)(Words(requests[0].input.lines))
        stored = pq.read_table(requests[0].entry, columns=["tokens"], use_threads=False)["tokens"]
        is_split_alike = stored.to_pylist() == [len(piece.ids) for piece in text.pieces]
        return bool(text.warning or text.damage) or not is_split_alike
