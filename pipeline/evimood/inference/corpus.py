"""What `evaluate` and `learn` share."""

from pathlib import Path

from evimood.errors import EvimoodError
from evimood.extraction.published import Features
from evimood.extractors.recipes import feature_recipes, require_extractable
from evimood.runtime.layout import Study
from evimood.stages import extract


def current_features(study: Study, corpus: str, recipes: dict) -> Features:
    """Extracts what is missing. No other corpus is read, so none needs to be there."""
    require_extractable(recipes, feature_recipes(study))
    extract.run(study, [corpus])
    return Features(study.features / corpus)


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
