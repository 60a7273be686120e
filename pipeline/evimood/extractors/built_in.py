"""What a built-in kind can do beyond a plugin, since its code is there wherever Evimood is."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import ConfigDict, JsonValue, ValidationError

from evimood.errors import EvimoodError
from evimood.extractors.base import Extractor
from evimood.extractors.recipes import Recipe
from evimood.runtime.layout import Study
from evimood.settings.features import FeatureSettings

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from evimood.extractors.requests import Request
    from evimood.extractors.visual import FrameObserver

ParamChanges = dict[str, JsonValue]  # by dotted key of params.yaml


class BuiltIn(Extractor):
    """Its settings are its whole recipe. Raise `version` whenever its output changes."""

    class Settings(Extractor.Settings):
        model_config = ConfigDict(extra="ignore")

    kind: ClassVar[str | None] = None  # if that is not its name
    task: ClassVar[str | None] = None  # a worker's function, in place of that for its input
    revision: ClassVar[int] = 0  # see revisions.py

    def __init__(self, settings: Settings | None = None, model_path: Path | None = None) -> None:
        super().__init__(settings)
        self.model_path = model_path  # of the weights, if the user chooses them

    @classmethod
    def is_enabled(cls, features: FeatureSettings) -> bool:
        """False for a kind that is off until params.yaml names its model."""
        return True

    @classmethod
    def from_study(cls, study: Study) -> Self:
        return cls()

    @classmethod
    def from_recipe(cls, recipe: Recipe) -> Self:
        """For describing stored features. It knows no path, so it cannot extract."""
        try:
            extractor = cls(cls.Settings.model_validate(recipe.model_dump()))
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise EvimoodError(
                f"This Evimood cannot read `{key}` in a recipe of {cls.name}. Use the Evimood that "
                "made the model or the features, or copy them again."
            ) from None
        extractor.version = recipe.version
        return extractor

    @property
    def recipe(self) -> Recipe:
        settings = self.settings.model_dump(mode="json")
        return Recipe(extractor=self.name, version=self.version, **settings)

    def as_params(self) -> ParamChanges:
        """What makes `from_study` give these settings. It never names a file or a download."""
        return {}

    def model_params(self, weights: Path) -> ParamChanges:
        """What names its pretrained model, if that is pinned or already among the `weights`."""
        return {}

    @property
    def weights_remedy(self) -> str:
        """For a user whose settings give other weights than a model learned from."""
        return "Put the weights of its model.json in params.yaml"

    @property
    def schema(self) -> pa.Schema | None:
        """Of its rows. With None, they are checked as a plugin's are, and give the schema.

        With no `modality` either, the recordings of a corpus settle its columns between them.
        """
        return None

    def seconds_kept(self, rows: int, speech_seconds: float) -> float:
        """For the input `audio`."""
        return speech_seconds

    def observer(self) -> FrameObserver | None:
        """For the input `face`, in place of `extract`: it works while the video is tracked."""
        return None

    def is_affected(self, requests: Sequence[Request]) -> bool:
        """Whether what an earlier revision stored for one input may now come out otherwise."""
        return True

    def input_names(self, schema: pa.Schema) -> list[str]:
        """For each column of `model_input`."""
        from evimood.extractors.columns import Columns

        return Columns.of(schema).input_names

    def model_input(self, rows: pa.Table) -> np.ndarray:
        """float32, (rows, inputs), and NaN where a value is missing."""
        from evimood.extractors.columns import Columns

        return Columns.of(rows.schema).matrix(rows)
