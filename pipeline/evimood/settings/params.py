"""The whole of params.yaml, parsed once."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError

from evimood.errors import EvimoodError, raise_problems, suggest
from evimood.settings.base import Name, Section, changed, defaults_replaced
from evimood.settings.corpora import CorpusSettings
from evimood.settings.explaining import explain
from evimood.settings.features import FeatureSettings
from evimood.settings.presets import evidep_defaults, udil_defaults, udil_rules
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
        for key, names in (
            ("corpora", list(self.corpora)),
            ("severity.transfers", [*self.severity.corpora, *self.severity.transfers]),
            ("sequential.orders", list(self.sequential.orders)),
        ):
            if len({name.casefold() for name in names}) < len(names):
                raise ValueError(
                    f"{key}: two names are the same, or differ only in case. Rename one."
                )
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

    @model_validator(mode="after")
    def _the_main_models_have_what_they_need(self) -> Self:
        if self.severity.network.output != "evidential":
            raise ValueError(
                "severity.network.output: the method `evimood` needs evidential networks. Try the "
                "other outputs with severity.ablations and severity.interval_methods."
            )
        if self.sequential.top_layers and self.sequential.modalities != ("text",):
            raise ValueError(
                "sequential.top_layers is for text. Set sequential.modalities to [text]."
            )
        if self.sequential.top_layers and not self.features.text.keep_tokens:
            raise ValueError(
                "sequential.top_layers trains on the words. Set features.text.keep_tokens to "
                "true, which writes them to features/ and the store."
            )
        return self

    @property
    def kept_apart(self) -> dict[str, tuple[str, ...]]:
        """By key, the groups of corpora that must not share a person."""
        sequential = self.sequential
        return {
            **{
                f"severity.transfers.{name}": (transfer.train, transfer.test)
                for name, transfer in self.severity.transfers.items()
            },
            **{f"sequential.orders.{name}": order for name, order in sequential.orders.items()},
            **{f"sequential.pairs.{n}": pair for n, pair in enumerate(sequential.pairs, 1)},
            **{f"sequential.unseen.{n}": (*seen, n) for n, seen in sequential.unseen.items()},
        }

    @property
    def named_modalities(self) -> dict[str, tuple[str, ...]]:
        """By key, the kinds that the experiments ask for."""
        severity = self.severity.modalities
        return {
            "severity.modalities": () if severity == "all" else severity,
            "sequential.modalities": self.sequential.modalities,
        }

    def _corpus_references(self) -> Iterator[tuple[str, str]]:
        lists = {
            "severity.corpora": self.severity.corpora,
            "sequential.by_recording": self.sequential.by_recording,
        }
        for name, corpus in self.corpora.items():
            yield from ((f"corpora.{name}.unrelated_to", other) for other in corpus.unrelated_to)
        for key, names in (lists | self.kept_apart).items():
            if len(set(names)) < len(names):
                raise ValueError(f"{key}: a corpus is on both sides. Name two different ones.")
            yield from ((key, name) for name in names)


def load_params(path: Path) -> Params:
    return parse_params(read_yaml(path, YAML(typ="safe", pure=True)), str(path))


def parse_params(document: object, origin: str) -> Params:
    try:
        return _with_presets(Params.model_validate({} if document is None else document))
    except ValueError as error:
        problems = explain(error, Params) if isinstance(error, ValidationError) else [str(error)]
        raise_problems(f"Cannot use {origin}", problems)
        raise


def _with_presets(params: Params) -> Params:
    if params.severity.preset == "paper":
        params = defaults_replaced(params, evidep_defaults(params.corpora, params.severity))
    if params.sequential.preset == "paper":
        params = changed(params, udil_rules(params.corpora, params.sequential))
        params = defaults_replaced(params, udil_defaults(params.corpora))
    return params


def read_yaml(path: Path, parser: YAML) -> Any:
    try:
        return parser.load(path.read_bytes())
    except FileNotFoundError:
        raise EvimoodError(
            f"There is no {path}. Go to the study's folder, or make one with `evimood init DIR`."
        ) from None
    except MarkedYAMLError as error:
        raise EvimoodError(
            f"{path}, line {error.problem_mark.line + 1}: {error.problem}. Correct the YAML there: "
            "indent with spaces, give each key once, and put Windows paths in single quotes."
        ) from None
    except YAMLError:
        raise EvimoodError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
