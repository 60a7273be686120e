"""The `scan` stage: fingerprints what each later stage depends on.

It runs every time and rewrites four small files. DVC then runs just the stages whose file
changed, so raw paths stay out of dvc.lock and one dvc.yaml serves every study.
"""

from dataclasses import asdict
from typing import Any

from evimood.corpora.manifest import Corpus
from evimood.corpora.reading import read_corpora
from evimood.errors import EvimoodError, raise_problems
from evimood.experiments.eligibility import sequential_obstacle, severity_obstacle
from evimood.extractors.recipes import feature_recipes, transcript_recipe
from evimood.runtime.digests import code_digest, content_digests, digest
from evimood.runtime.files import write_json
from evimood.runtime.layout import Study

_MODELLING_CODE = (
    "networks",
    "statistics",
    "stages/fitting.py",
    *(f"experiments/{name}.py" for name in ("visits", "splits", "eligibility", "model_files")),
)
_CODE = {
    "extract": ("extractors", "corpora", "media", "stages/extract.py"),
    "severity": (
        *_MODELLING_CODE,
        "experiments/severity",
        "stages/severity.py",
        "extractors/appearance/backbones.py",
    ),
    "sequential": (*_MODELLING_CODE, "experiments/sequential", "stages/sequential.py"),
    "report": ("reporting", "stages/report.py"),
}


def run(study: Study) -> None:
    params = study.params
    corpora = read_corpora(study)
    require_runnable(study, corpora)
    retry = study.retry_token
    inputs: dict[str, dict[str, Any]] = {
        "extract": {
            "corpora": {name: _corpus_digest(study, corpus) for name, corpus in corpora.items()},
            "recipes": feature_recipes(study),
            "retry": retry.read_text() if retry.exists() else None,
        },
        "severity": {"settings": params.severity.model_dump()},
        "sequential": {"settings": params.sequential.model_dump()},
        "report": {"corpora": list(corpora)},
    }
    for stage, own in inputs.items():
        write_json(study.fingerprint(stage), {**own, "code": code_digest(*_CODE[stage])})


def require_runnable(study: Study, corpora: dict[str, Corpus]) -> None:
    """Finds now what would otherwise stop the run after hours of extraction."""
    if not corpora:
        raise EvimoodError("params.yaml names no corpus. Add one with `evimood add NAME PATH`.")
    params = study.params
    problems = [
        f"severity.corpora: {name} {obstacle}. Remove it from that list."
        for name in params.severity.corpora
        if (obstacle := severity_obstacle(corpora[name], params.severity))
    ]
    problems += [
        f"sequential.orders.{order}: {name} {obstacle}. Remove it from that list."
        for order, names in params.sequential.orders.items()
        for name in names
        if (obstacle := sequential_obstacle(corpora[name]))
    ]
    raise_problems("Cannot run the experiments in params.yaml", problems)


def _corpus_digest(study: Study, corpus: Corpus) -> str:
    settings = corpus.settings
    contents = content_digests(corpus.paths, study.store.digest_memo)
    if contents and not any(isinstance(content, str) for content in contents.values()):
        raise EvimoodError(
            f"corpora.{corpus.name}: none of its {len(contents)} files can be read, such as "
            f"{min(contents)}. Mount their drive, or mend the paths: they start at the table."
        )
    return digest(
        {
            "settings": settings.model_dump(),
            "scale": corpus.scale and asdict(corpus.scale),
            "notes": corpus.notes,
            "recordings": [repr(recording) for recording in corpus.recordings],
            "contents": {str(path): str(content) for path, content in contents.items()},
            "transcripts": settings.transcribe and transcript_recipe(study, settings.language),
        }
    )
