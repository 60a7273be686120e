"""The `scan` stage: fingerprints what DVC cannot see for itself.

That is the raw files, the settings once presets are applied, and the code. It runs every time,
and DVC then runs just the stages whose fingerprint changed.
"""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from pydantic import JsonValue
from ruamel.yaml import YAML

from evimood.corpora.manifest import Corpus
from evimood.corpora.reading import read_corpora
from evimood.errors import EvimoodError, raise_problems
from evimood.evaluation.eligibility import sequential_obstacle, severity_obstacle
from evimood.evaluation.user_methods import Experiment, method_digests, require_usable_methods
from evimood.extraction.fingerprint import require_transcribable
from evimood.runtime.digests import digest
from evimood.runtime.edited_turns import keep_edited_turns
from evimood.runtime.files import read_json, replacing_file, write_json, write_text
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.runtime.usage import record_use, recorded_keys
from evimood.settings.params import read_yaml
from evimood.stages.inputs import all_steps
from evimood.stages.reconciling import reconcile
from evimood.stages.steps import Step
from evimood.stages.versions import is_pipeline_current

_SECTIONS = ("features", "severity", "sequential")  # that dvc.yaml lists under `params:`


def run(study: Study) -> None:
    keep_edited_turns(study)
    corpora = read_corpora(study)
    require_runnable(study, corpora)
    steps = all_steps(study, corpora.values())
    for section in "severity", "sequential":
        _check_changed_methods(study, section)
    reconcile(study)
    for step in steps:
        _review_receipt(step)
    current = fingerprints(steps)
    if is_pipeline_current(study.folder):
        _make_params_visible(study.folder / "params.yaml")
        for file in study.fingerprint("extract").parent.rglob("*.json"):
            if file not in map(study.fingerprint, current):
                file.unlink()
    else:
        say("This study has an earlier dvc.yaml. `evimood refresh` brings it up to date.")
        if any(step.reasons() for step in steps if step.stage == "extract"):
            current["extract"] = {"due": uuid4().hex}  # its one stage serves every corpus
    for name, fingerprint in current.items():
        write_json(study.fingerprint(name), fingerprint)


def fingerprints(steps: list[Step]) -> dict[str, dict[str, JsonValue]]:
    """By DVC stage, a digest for each of its steps. Only digests, since they can be pushed."""
    by_stage: dict[str, dict[str, JsonValue]] = defaultdict(dict)
    for step in steps:
        stage = f"extract/{step.part}" if step.stage == "extract" else step.stage
        by_stage[stage][step.name] = digest(step.fingerprint.model_dump())
    return by_stage


def require_corpora(study: Study) -> None:
    if not study.params.corpora:
        raise EvimoodError("params.yaml names no corpus. Add one with `evimood add NAME PATH`.")


def require_runnable(study: Study, corpora: dict[str, Corpus]) -> None:
    """Finds now what would otherwise stop the run after hours of extraction."""
    require_corpora(study)
    params = study.params
    for corpus in corpora.values():
        require_transcribable(study, corpus)
    problems = [
        f"severity.{'corpora' if len(names) == 1 else f'transfers.{experiment}'}: {names[-1]} "
        f"{obstacle}. Remove it from there."
        for experiment, names in params.severity.studies.items()
        if (obstacle := severity_obstacle([corpora[name] for name in names], params.severity))
    ]
    problems += [
        f"{key}: {name} {obstacle}. Remove it from there."
        for key, names in params.kept_apart.items()
        for name in names
        if key.startswith("sequential")
        and (obstacle := sequential_obstacle(corpora[name], params.sequential))
    ]
    raise_problems("Cannot run the experiments in params.yaml", problems)


def _check_changed_methods(study: Study, section: Experiment) -> None:
    """The check imports them, which is slow, so it is repeated only after a change."""
    if not (code := method_digests(study, section)):
        return
    settings = getattr(study.params, section).model_dump(mode="json", include={"methods"})
    current, checked = digest([code, settings]), study.state / f"checked-{section}-methods.json"
    with suppress(FileNotFoundError, ValueError):
        if read_json(checked) == current:
            return
    require_usable_methods(study, section)
    write_json(checked, current)


def _review_receipt(step: Step) -> None:
    if (receipt := step.receipt()) is None:
        return
    if faults := step.faults(receipt):
        write_text(step.outdated_marker, "\n".join(faults))
        return
    step.outdated_marker.unlink(missing_ok=True)
    # After a checkout, `evimood clean` must keep what this version uses, not what the last did.
    if recorded_keys(step.study, step.name) != set(receipt.store_keys) and not step.reasons():
        record_use(step.study, step.name, receipt.store_keys, is_whole=True)


def _make_params_visible(path: Path) -> None:
    """DVC overlooks a key that is not text, and stops at a section that is missing."""
    yaml = YAML(typ="safe")
    document = read_yaml(path, yaml)
    for name in document["corpora"]:
        if not isinstance(name, str):
            raise EvimoodError(
                f"corpora.{name}: DVC needs this name in quotes. Write '{name}': in params.yaml."
            )
    if not (missing := [section for section in _SECTIONS if section not in document]):
        return
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = read_yaml(path, yaml)
    document.update(dict.fromkeys(missing))
    with replacing_file(path, is_private=False) as draft:
        yaml.dump(document, draft)
    say(f"DVC needs a line in params.yaml for {', '.join(missing)}, so a blank one was added.")
