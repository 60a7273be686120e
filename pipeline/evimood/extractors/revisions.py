"""Fixes that change the features of some files only.

A new recipe would extract everything again, and no released model would accept it. So such a fix
raises the extractor's revision instead. An entry of an earlier revision is examined once, by a
test that is much cheaper than extracting, and is then either confirmed or discarded.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from evimood.errors import DamagedInputError
from evimood.extractors.requests import Request
from evimood.runtime.store import storing
from evimood.runtime.worker import Context, Task


class Revision(NamedTuple):
    number: int
    is_affected: str  # "module:function", given the context and the requests for one input


REVISIONS = {
    "voice": Revision(1, "evimood.extractors.speech_spans:is_level_affected"),
    "transcript": Revision(1, "evimood.extractors.transcription:is_affected"),
    "text": Revision(1, "evimood.extractors.tokens:is_affected"),
    "face": Revision(1, "evimood.extractors.face.examining:is_affected"),
    "appearance": Revision(1, "evimood.extractors.face.examining:is_affected"),
    "openface": Revision(1, "evimood.extractors.face.openface:is_affected"),
}


def revision_of(extractor: str) -> int:
    return REVISIONS[extractor].number if extractor in REVISIONS else 0


def confirmation(request: Request) -> Path:
    """Stored if an entry of an earlier revision is what this one would write too."""
    return request.entry.with_suffix(f".revision-{revision_of(request.extractor)}")


def examination_tasks(outdated: Iterable[Request]) -> Iterator[Task]:
    groups = defaultdict(list)
    for request in outdated:
        groups[REVISIONS[request.extractor].is_affected, request.input].append(request)
    for (function, _), requests in groups.items():
        yield Task(f"{__name__}:examine", (function, requests), gibibytes=1.5)


def examine(context: Context, is_affected: str, requests: list[Request]) -> None:
    try:
        if resolve_name(is_affected)(context, requests):
            return
    except DamagedInputError:
        return  # extracting it again records the cause
    for request in requests:
        with storing(confirmation(request)) as draft:
            draft.touch()
