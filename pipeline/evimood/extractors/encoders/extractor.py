"""What the kinds that run a pretrained transformer have in common."""

from pathlib import Path

from evimood.extractors.built_in import BuiltIn, ParamChanges
from evimood.extractors.encoders.choosing import EncoderFolder
from evimood.extractors.recipes import WeightsIdentity
from evimood.runtime import hub


class EncoderExtractor(BuiltIn):
    class Settings(BuiltIn.Settings):
        weights: WeightsIdentity

    settings: Settings

    @classmethod
    def key(cls) -> str:
        return f"features.{cls.name}.model"

    @property
    def folder(self) -> EncoderFolder:
        """In a worker. A relative `model_path` starts at its folder of weights."""
        assert self.model_path is not None
        return EncoderFolder(self.key(), self.context.weights / self.model_path)

    @property
    def gibibytes(self) -> float:
        """Weights may be stored at half the precision that they run in."""
        if self.model_path is None or not self.model_path.is_absolute():
            return super().gibibytes
        files = self.model_path.glob("model*.safetensors")
        return 1.5 + 2 * sum(file.stat().st_size for file in files) / 2**30

    def model_params(self, weights: Path) -> ParamChanges:
        name = self.settings.weights.hub_name
        return {self.key(): name} if name and hub.is_at_hand(name, weights) else {}

    @property
    def weights_remedy(self) -> str:
        name = self.settings.weights.hub_name
        wanted = name or "a copy of the folder that it was trained with"
        return f"Set {self.key()} to {wanted} in params.yaml"
