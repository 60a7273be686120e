"""The `scan` stage: fingerprints what each later stage depends on.

It runs every time and rewrites four small files. DVC then runs just the stages whose file
changed, so raw paths stay out of dvc.lock and one dvc.yaml serves every study.
"""

from typing import Any

from evimood.corpora.manifest import Corpus
from evimood.corpora.reading import read_corpora
from evimood.errors import EvimoodError, raise_problems
from evimood.evaluation.eligibility import sequential_obstacle, severity_obstacle
from evimood.extraction.fingerprint import corpus_fingerprint, require_transcribable
from evimood.runtime.code import code_digest
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study
from evimood.runtime.outputs import start_ledger

# The layers in which a stage's imports are followed. `runtime` decides how, never what.
_MODELLING = ("stages", "reporting", "evaluation", "networks", "statistics", "extraction.published")
CODE_LAYERS = {
    "extract": (
        "stages",
        "extraction",
        "extractors",
        "corpora",
        "media",
        "settings.corpora",
        "settings.scales",
    ),
    "severity": (*_MODELLING, "extractors.appearance.backbones", "settings"),
    "sequential": (*_MODELLING, "extractors.mbert", "settings"),
    "report": (*_MODELLING, "settings"),
}


def run(study: Study) -> None:
    current = fingerprints(study)
    start_ledger(study)
    for stage, fingerprint in current.items():
        write_json(study.fingerprint(stage), fingerprint)


def fingerprints(study: Study) -> dict[str, dict[str, Any]]:
    params = study.params
    corpora = read_corpora(study)
    require_runnable(study, corpora)
    retry = study.retry_token
    inputs: dict[str, dict[str, Any]] = {
        "extract": {
            "corpora": {
                name: corpus_fingerprint(study, corpus) for name, corpus in corpora.items()
            },
            "retry": retry.read_text(encoding="utf-8") if retry.exists() else None,
        },
        "severity": {"settings": params.severity.model_dump(mode="json")},
        "sequential": {"settings": params.sequential.model_dump(mode="json")},
        "report": {"corpora": list(corpora)},
    }
    return {
        stage: own | {"code": code_digest(f"evimood.stages.{stage}", CODE_LAYERS[stage], True)}
        for stage, own in inputs.items()
    }


def require_runnable(study: Study, corpora: dict[str, Corpus]) -> None:
    """Finds now what would otherwise stop the run after hours of extraction."""
    if not corpora:
        raise EvimoodError("params.yaml names no corpus. Add one with `evimood add NAME PATH`.")
    params = study.params
    for corpus in corpora.values():
        require_transcribable(study, corpus)
    problems = [
        f"severity.{'corpora' if len(names) == 1 else f'transfers.{name}'}: {names[-1]} "
        f"{obstacle}. Remove it from there."
        for name, names in params.severity.studies.items()
        if (obstacle := severity_obstacle([corpora[own] for own in names], params.severity))
    ]
    problems += [
        f"{key}: {name} {obstacle}. Remove it from there."
        for key, names in params.kept_apart.items()
        for name in names
        if key.startswith("sequential")
        and (obstacle := sequential_obstacle(corpora[name], params.sequential))
    ]
    raise_problems("Cannot run the experiments in params.yaml", problems)
