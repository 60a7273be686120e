"""One module for each DVC stage: read inputs, call the layers below, write outputs.

dvc.yaml orders the stages. A stage is made of `steps`, and redoes those that are out of date.
"""

from collections.abc import Sequence
from importlib import import_module

from evimood.runtime.layout import Study


def run_stage(study: Study, stage: str, corpora: Sequence[str] = ()) -> None:
    """What `evimood stage` does. Only `extract` takes corpora."""
    module = import_module(f"{__name__}.{stage}")
    module.run(study, corpora) if corpora else module.run(study)
