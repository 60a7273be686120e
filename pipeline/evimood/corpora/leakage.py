"""Stopping before one person can be both trained on and tested on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from evimood.corpora.manifest import Corpus, Recording
from evimood.errors import DamagedInputError, raise_problems
from evimood.media.probing import probe
from evimood.media.sources import Source
from evimood.runtime.digests import content_digests

_SMALLEST_RECORDING_BYTES = 1024  # empty files and bare headers are all alike

Use = tuple[str, Recording, Source]


def refuse_leaks(
    corpora: Mapping[str, Corpus], kept_apart: Mapping[str, Sequence[str]], memo: Path
) -> None:
    together = {
        frozenset(pair): key for key, names in kept_apart.items() for pair in combinations(names, 2)
    }
    problems = [problem for corpus in corpora.values() for problem in _split_leaks(corpus)]
    for pair, key in together.items():
        first, second = (corpora[name] for name in sorted(pair))
        if shared := shared_people(first, second):
            problems.append(
                f"{key}: {first.name} and {second.name} share "
                f"{len(shared)} people, such as {min(shared)}. Keep one of them there."
            )
    problems += _media_leaks(corpora, together, memo)
    raise_problems("Held-out data would leak into training", problems)


def shared_people(first: Corpus, second: Corpus) -> set[str]:
    if first.population and first.population == second.population:
        return first.subjects() & second.subjects()

    # Unrelated tables may well use the same ids, so an id counts only with the same content.
    def contents(corpus: Corpus) -> set[tuple[str, object]]:
        files = {(r.subject, source) for r in corpus.recordings for source in r.sources}
        texts = {(r.subject, r.text) for r in corpus.recordings if len(r.text or "") >= 40}
        return {*files, *texts}

    return {subject for subject, _ in contents(first) & contents(second)}


def _split_leaks(corpus: Corpus) -> Iterator[str]:
    if corpus.population == "avec" and corpus.settings.split == "official":
        return  # chosen by name, and stated in the report
    splits = defaultdict(set)
    for recording in corpus.recordings:
        splits[recording.subject].add(str(recording.split))
    for subject, own in splits.items():
        if len(own) > 1:
            yield (
                f"{corpus.name}: subject {subject} is in {' and '.join(sorted(own))}. "
                "Keep each person in one split."
            )


def _media_leaks(
    corpora: Mapping[str, Corpus], together: Mapping[frozenset[str], str], memo: Path
) -> Iterator[str]:
    for uses in _identical_media(corpora, memo):
        for (name, recording, source), (other_name, other, twin) in combinations(uses, 2):
            if name == other_name:
                is_leak = recording.subject != other.subject
            else:
                is_leak = frozenset((name, other_name)) in together
            if (
                is_leak
                and _is_one_person(source, recording, other)
                and _is_readable(source, recording)
            ):
                yield (
                    f"{source} ({name}, subject {recording.subject}) is identical to {twin} "
                    f"({other_name}, subject {other.subject}). Remove the wrong one."
                )
                break


def _identical_media(corpora: Mapping[str, Corpus], memo: Path) -> list[list[Use]]:
    by_size: dict[int, list[Use]] = defaultdict(list)
    for corpus in corpora.values():
        for recording in corpus.recordings:
            for source in recording.media:
                if source.member is None and source.path.is_file():
                    by_size[source.path.stat().st_size].append((corpus.name, recording, source))
    suspects = [
        use
        for size, uses in by_size.items()
        if size >= _SMALLEST_RECORDING_BYTES and len(uses) > 1
        for use in uses
    ]
    digests = content_digests((source.path for *_, source in suspects), memo)
    by_content = defaultdict(list)
    for use in suspects:
        by_content[digests[use[2].path]].append(use)
    return list(by_content.values())


def _is_one_person(source: Source, recording: Recording, other: Recording) -> bool:
    """Two people may share a file, each with their own channel or name and their own region."""
    if source in recording.openface:
        return True
    if source == recording.video and recording.face_area == other.face_area:
        return True
    return source == recording.sound and recording.selection == other.selection


def _is_readable(source: Source, recording: Recording) -> bool:
    """Damaged files are reported one by one, even where they are alike."""
    try:
        return source in recording.openface or bool(probe(source))
    except (DamagedInputError, OSError):
        return False
