"""The settings of a command that needs no study, and where it may take plugins from."""

from collections.abc import Collection, Iterable
from pathlib import Path

from evimood.errors import EvimoodError
from evimood.extractors.registry import Registry
from evimood.runtime.layout import Study
from evimood.settings.features import FeatureSettings
from evimood.settings.params import Params, load_params


def loose_study(
    params: str | Path | None, kinds: Collection[str], other_folders: Iterable[Path] = ()
) -> Study:
    """With the `features` and `runtime` sections of `params`, which the user has named.

    Without it, the settings are the defaults. Plugins among `kinds` are then sought in the study
    in the current folder, or in one of `other_folders`. Such a folder may have come from someone
    else, so it counts only if this user has already run that very code from it.
    """
    if params:
        given = load_params(Path(params))
        chosen = Params(features=given.features, runtime=given.runtime)
        return Study(Path(params).absolute().parent, chosen)
    plain = Study(Path.cwd(), Params())
    if unknown := set(kinds) - set(Registry(plain).kinds):
        for folder in Path.cwd(), *other_folders:
            if study := _study_that_has_run(folder, unknown):
                return study
    return plain


def _study_that_has_run(folder: Path, plugins: set[str]) -> Study | None:
    """With those plugins of the folder's params.yaml, and no other setting. Nothing is imported."""
    try:
        named = load_params(folder / "params.yaml").features.plugins
        features = FeatureSettings(plugins={name: named[name] for name in plugins})
        study = Study(folder, Params(features=features))
        registry = Registry(study)
        return study if all(registry.plugin(name).has_run_here for name in plugins) else None
    except EvimoodError, KeyError, OSError:
        return None
