"""Fixes that change the features of some files only.

A new recipe would extract everything again, and no released model would accept it. So such a fix
raises the extractor's revision instead. An entry of an earlier revision is examined once, by a
test that is much cheaper than extracting, and is then either confirmed or discarded.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from evimood.errors import DamagedInputError
from evimood.extractors.built_in import BuiltIn
from evimood.extractors.requests import Request
from evimood.runtime.store import storing
from evimood.runtime.worker import Context, Task


def confirmation(request: Request) -> Path:
    """Stored if an entry of an earlier revision is what this one would write too."""
    return request.entry.with_suffix(f".revision-{request.extractor.revision}")


def examination_tasks(outdated: Iterable[Request]) -> Iterator[Task]:
    """The kinds that share a pass over a video share its examination too."""
    groups = defaultdict(list)
    for request in outdated:
        extractor = request.extractor
        groups[extractor.input == "face" or extractor.name, request.input].append(request)
    for requests in groups.values():
        yield Task(f"{__name__}:examine", (requests,), gibibytes=1.5)


def examine(context: Context, requests: list[Request]) -> None:
    extractor = requests[0].extractor.load(context)
    try:
        if not isinstance(extractor, BuiltIn) or extractor.is_affected(requests):
            return
    except DamagedInputError:
        return  # extracting it again records the cause
    for request in requests:
        with storing(confirmation(request)) as draft:
            draft.touch()
