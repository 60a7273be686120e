"""Telling whether a model has met a corpus before, without the model listing who was in it.

Recordings are dealt into groups by their content, and the model keeps one digest for each group.
A few edits leave some group whole, while testing one person needs the files of their whole group.
"""

from collections import defaultdict
from collections.abc import Iterable

from evimood.extraction.published import Features
from evimood.runtime.digests import digest

_USUAL_GROUP, _SMALLEST_GROUP = 24, 16
_COLUMNS = ("fingerprint", "first_fingerprint")

Sketch = dict[str, list[str]]  # by the number of groups, their digests


def sketch(features: Features, recordings: Iterable[str], column: str = "fingerprint") -> Sketch:
    groups: Sketch = defaultdict(list)
    for contents in _contents(features, set(recordings), column):
        count = 2 ** max(0, (len(contents) // _USUAL_GROUP).bit_length() - 1)
        groups[str(count)] += _digests(contents, count)
    return dict(groups)


def is_sketch_of(known: Sketch, features: Features, recordings: Iterable[str]) -> bool:
    chosen = set(recordings)
    return any(sketch(features, chosen, column) == known for column in _COLUMNS)


def overlaps(known: Sketch, features: Features, recordings: Iterable[str]) -> bool:
    chosen = set(recordings)
    return any(
        set(digests) & set(_digests(contents, int(count)))
        for column in _COLUMNS
        for contents in _contents(features, chosen, column)
        for count, digests in known.items()
    )


def _contents(features: Features, recordings: set[str], column: str) -> list[set[str]]:
    """For each kind. Ids play no part, so renaming hides nothing."""
    quality = features.quality
    was_used = quality.status == "ok" if column == "fingerprint" else quality[column].notna()
    used = quality[was_used & quality.recording.isin(recordings)]
    return [set(rows[column]) for _, rows in used.groupby("kind")]


def _digests(contents: set[str], count: int) -> list[str]:
    groups = defaultdict(list)
    for content in sorted(contents):
        groups[int(digest(content), 16) % count].append(content)
    kept = (group for group in groups.values() if len(group) >= _SMALLEST_GROUP or count == 1)
    return sorted(digest(group)[:16] for group in kept)
