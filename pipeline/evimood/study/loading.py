"""`evimood.load`: a corpus's visits, for a notebook."""

from collections.abc import Sequence
from pathlib import Path

from evimood.datasets.visits import VisitDataset
from evimood.errors import EvimoodError, suggest
from evimood.extraction.published import Features
from evimood.reporting.wording import counted
from evimood.runtime.layout import Study
from evimood.runtime.progress import say
from evimood.stages import extract


def load(
    study: str | Path, corpus: str | None = None, kinds: Sequence[str] | None = None
) -> VisitDataset:
    """The visits of one of a study's corpora, as they were last extracted.

    A corpus that has never been extracted is extracted first. With no `corpus`, the first argument
    is a published folder such as `features/clinic`, and no study is needed. `kinds` chooses among
    the kinds of feature. Visits that have no usable features are left out, and counted.

    >>> evimood.load(folder, kinds=["text"])
    <VisitDataset: 40 visits of 40 subjects of clinic, with PHQ-8 and text>
    """
    folder = Path(study)
    if corpus is not None or (folder / "params.yaml").exists():
        folder = _published_folder(Study.open(study), corpus)
    visits = VisitDataset.from_features(Features(folder))
    if kinds is not None:
        visits = visits.with_kinds([kinds] if isinstance(kinds, str) else kinds)
    usable = visits[visits.has_features]
    if not len(usable):
        raise EvimoodError(
            f"No visit of {visits.corpus} has features. See {folder / 'quality.parquet'}."
        )
    if left_out := len(visits) - len(usable):
        say(f"Left out {counted(left_out, 'visit')} of {visits.corpus} with no usable features.")
    return usable


def _published_folder(study: Study, corpus: str | None) -> Path:
    corpora = study.params.corpora
    if corpus is None or corpus not in corpora:
        raise EvimoodError(
            f"Name one of the corpora of {study.folder}. {suggest(corpus or '', corpora)}"
        )
    if not (study.features / corpus / "manifest.parquet").exists():
        extract.run(study, [corpus])
    return study.features / corpus
