"""Getting features that a model from elsewhere can read."""

import json
from collections.abc import Mapping
from pathlib import Path

from evimood.errors import EvimoodError
from evimood.extraction.published import Features
from evimood.extractors.plugins import PluginRecipe
from evimood.extractors.recipes import Recipe, differing_fields
from evimood.extractors.registry import Registry, built_in_of
from evimood.runtime.layout import Study
from evimood.stages import extract

_PLUGIN_REMEDY = "Put its code in this study, and add this under features.plugins in params.yaml"
_BY_PARAMS = ", which `predict` takes with --params"


def current_features(study: Study, corpus: str, recipes: Mapping[str, Recipe]) -> Features:
    """Extracts what is missing. No other corpus is read, so none needs to be there."""
    settings = study.params.corpora.get(corpus)
    if settings and settings.format != "features":
        asked = {k: r for k, r in recipes.items() if settings.kinds == "all" or k in settings.kinds}
        require_extractable(asked, Registry(study), _PLUGIN_REMEDY)
    extract.run(study, [corpus])
    return Features(study.features / corpus)


def require_extractable(
    recipes: Mapping[str, Recipe], registry: Registry, plugin_remedy: str
) -> None:
    """Before any work: the registry must be able to give a model the features of its `recipes`."""
    for kind, recipe in recipes.items():
        plugin = PluginRecipe.within(recipe)
        built_in = built_in_of(recipe)
        if built_in and kind not in registry.kinds:
            raise EvimoodError(
                f"The model reads {kind} features, which are switched off. "
                f"{built_in.weights_remedy}{_BY_PARAMS}."
            )
        if kind not in registry.kinds or not (plugin or built_in):
            raise _missing_extractor(kind, plugin, plugin_remedy)
        offered = registry.named(kind if plugin else recipe.extractor).recipe
        # The columns are known only once there are rows.
        if differing := [key for key in differing_fields(recipe, offered) if key != "columns"]:
            remedy = "Use the plugin's code and settings as they were in training, or train again"
            if built_in and "weights" in differing:
                remedy = built_in.weights_remedy + _BY_PARAMS
            elif built_in:
                remedy = (
                    f"Put the settings of its model.json in params.yaml{_BY_PARAMS}. For another "
                    "version, use the Evimood named there"
                )
            raise EvimoodError(
                f"The model's {kind} features differ from these in {', '.join(differing)}. "
                f"{remedy}."
            )


def _missing_extractor(kind: str, plugin: PluginRecipe | None, remedy: str) -> EvimoodError:
    if plugin is None:
        return EvimoodError(
            f"The model reads {kind} features, which this Evimood cannot make. Use the Evimood "
            "named in its model.json."
        )
    return EvimoodError(
        f"The model reads {kind} features, which a plugin makes. Use only code that you trust. "
        f"{remedy}:\n  {kind}: {{extractor: {json.dumps(plugin.plugin)}, settings: "
        f"{json.dumps(plugin.settings)}}}"
    )


def new_folder(path: str | Path, study: Study) -> Path:
    folder = Path(path).resolve()
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise EvimoodError(f"{path} already exists. Name a new folder, so that nothing is lost.")
    outputs = (
        study.severity_models,
        study.sequential_models,
        study.features,
        study.reports / "paper",
    )
    for output in outputs:
        if folder.is_relative_to(output.resolve()):
            raise EvimoodError(
                f"{path} is inside {output}, where `dvc repro` writes. Name another folder."
            )
    return folder
