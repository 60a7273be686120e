"""The whole of params.yaml, parsed once."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError

from evimood.errors import EvimoodError, raise_problems, suggest
from evimood.settings.base import Name, Section
from evimood.settings.corpora import CorpusSettings
from evimood.settings.explaining import explain
from evimood.settings.features import FeatureSettings
from evimood.settings.runtime import RuntimeSettings
from evimood.settings.sequential import SequentialSettings
from evimood.settings.severity import SeveritySettings


class Params(Section):
    corpora: dict[Name, CorpusSettings] = {}
    features: FeatureSettings = FeatureSettings()
    severity: SeveritySettings = SeveritySettings()
    sequential: SequentialSettings = SequentialSettings()
    runtime: RuntimeSettings = RuntimeSettings()

    @model_validator(mode="after")
    def _experiments_name_corpora(self) -> Self:
        for key, name in self._corpus_references():
            if name not in self.corpora:
                raise ValueError(
                    f"{key}: '{name}' is not under corpora. {suggest(name, self.corpora)}"
                )
        return self

    @model_validator(mode="after")
    def _names_differ_as_folders(self) -> Self:
        for key, names in ("corpora", self.corpora), ("sequential.orders", self.sequential.orders):
            if len({name.casefold() for name in names}) < len(names):
                raise ValueError(f"{key}: two names differ only in case. Rename one.")
        return self

    @model_validator(mode="after")
    def _fine_tuning_has_what_it_needs(self) -> Self:
        appearance = self.features.appearance
        if self.severity.fine_tuning.enabled and not appearance.keep_crops:
            raise ValueError(
                "severity.fine_tuning trains on face images. Set features.appearance.keep_crops "
                "to true, which writes them to features/ and the store."
            )
        if self.severity.fine_tuning.enabled and appearance.model.endswith(".onnx"):
            raise ValueError("severity.fine_tuning cannot train an ONNX model. Give safetensors.")
        return self

    def _corpus_references(self) -> Iterator[tuple[str, str]]:
        yield from (("severity.corpora", name) for name in self.severity.corpora)
        for order, names in self.sequential.orders.items():
            yield from ((f"sequential.orders.{order}", name) for name in names)


def load_params(path: Path) -> Params:
    return parse_params(read_yaml(path, YAML(typ="safe", pure=True)), str(path))


def parse_params(document: Any, origin: str) -> Params:
    try:
        return Params.model_validate({} if document is None else document)
    except ValidationError as error:
        raise_problems(f"Cannot use {origin}", explain(error, Params))
        raise


def read_yaml(path: Path, parser: YAML) -> Any:
    try:
        return parser.load(path.read_bytes())
    except FileNotFoundError:
        raise EvimoodError(
            f"There is no {path}. Go to the study's folder, or make one with `evimood init DIR`."
        ) from None
    except MarkedYAMLError as error:
        raise EvimoodError(
            f"{path}, line {error.problem_mark.line + 1}: {error.problem}. Mend the YAML there: "
            "indent with spaces, give each key once, and put Windows paths in single quotes."
        ) from None
    except YAMLError:
        raise EvimoodError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
