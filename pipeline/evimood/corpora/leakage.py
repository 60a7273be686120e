"""Stopping before one person can be both trained on and tested on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from evimood.corpora.manifest import Corpus, Recording
from evimood.corpora.speech import read_speech
from evimood.errors import DamagedInputError, raise_problems
from evimood.media.probing import probe
from evimood.media.sources import Source
from evimood.runtime.digests import content_digests

_SMALLEST_RECORDING_BYTES = 1024  # empty files and bare headers are all alike
_SHORTEST_TELLING_TEXT_BYTES = 100  # two people can give one short answer
_FEWEST_READERS = 3  # of a passage that most subjects read aloud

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
                + unrelated_advice(first, second)
            )
    problems += _media_leaks(corpora, together, memo)
    problems += _published_leaks(corpora, together)
    problems += _text_leaks(corpora, together, memo)
    raise_problems("Held-out data would leak into training", problems)


def shared_people(first: Corpus, second: Corpus) -> set[str]:
    """One id is one person, unless the corpora are known or declared to be unrelated."""
    if first.population and second.population:
        is_related = first.population == second.population
    else:
        is_related = not _are_declared_unrelated(first, second)
    if is_related:
        ids = {subject.casefold() for subject in second.subjects()}
        return {subject for subject in first.subjects() if subject.casefold() in ids}
    return _with_same_content(first, second)


def unrelated_advice(first: Corpus, second: Corpus) -> str:
    """A sentence, if only their ids suggest that they share people."""
    if (first.population and second.population) or _with_same_content(first, second):
        return ""
    return (
        " If those ids are different people in the two, say so with "
        f"`unrelated_to: [{first.name}]` under corpora.{second.name}."
    )


def _are_declared_unrelated(first: Corpus, second: Corpus) -> bool:
    return first.name in second.settings.unrelated_to or second.name in first.settings.unrelated_to


def _with_same_content(first: Corpus, second: Corpus) -> set[str]:
    def contents(corpus: Corpus) -> set[tuple[str, object]]:
        files = {(r.subject, (s.path, s.member)) for r in corpus.recordings for s in r.sources}
        texts = {(r.subject, r.text) for r in corpus.recordings if len(r.text or "") >= 40}
        keys = {(r.subject, key) for r in corpus.recordings for key in r.fingerprints}
        return {*files, *texts, *keys}

    return {subject for subject, _ in contents(first) & contents(second)}


def _split_leaks(corpus: Corpus) -> Iterator[str]:
    was_official = corpus.published and corpus.published.about.shares_people_across_splits
    if corpus.population == "avec" and (corpus.settings.split == "official" or was_official):
        return  # chosen by name, and stated in the report
    splits = defaultdict(set)
    for recording in corpus.recordings:
        splits[recording.subject].add(str(recording.split))
    for subject, sides in splits.items():
        if len(sides) > 1:
            yield (
                f"{corpus.name}: subject {subject} is in {' and '.join(sorted(sides))}. "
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


def _published_leaks(
    corpora: Mapping[str, Corpus], together: Mapping[frozenset[str], str]
) -> Iterator[str]:
    """A published folder has no files to compare, but its keys come from their content."""
    for pair in together:
        first, second = (corpora[name] for name in sorted(pair))
        holders = {key: r for r in first.recordings for key in r.fingerprints}
        for other in second.recordings:
            if twin := next(filter(None, map(holders.get, other.fingerprints)), None):
                yield (
                    f"{twin.recording} ({first.name}, subject {twin.subject}) was extracted from "
                    f"the same content as {other.recording} ({second.name}, subject "
                    f"{other.subject}). Keep one of the two corpora in {together[pair]}."
                )
                break


def _text_leaks(
    corpora: Mapping[str, Corpus], together: Mapping[frozenset[str], str], memo: Path
) -> Iterator[str]:
    for holders in _identical_texts(corpora, memo):
        readers = Counter(name for name, _ in holders)
        if any(
            n >= max(_FEWEST_READERS, len(corpora[c].subjects()) / 2) for c, n in readers.items()
        ):
            continue
        # One subject for each corpus and split is enough, unless cross-validation divides them.
        sides = defaultdict(list)
        for (name, _), recording in holders.items():
            sides[name, recording.split].append((name, recording))
        examples = (use for uses in sides.values() for use in uses[:2])
        for (name, recording), (other_name, other) in combinations(examples, 2):
            is_across = recording.split != other.split or recording.split is None
            if is_across if name == other_name else frozenset((name, other_name)) in together:
                yield (
                    f"the text of {recording.recording} ({name}, subject {recording.subject}) is "
                    f"identical to that of {other.recording} ({other_name}, subject "
                    f"{other.subject}). Remove one, or give them one subject if it is one person."
                )
                break


def _identical_texts(
    corpora: Mapping[str, Corpus], memo: Path
) -> list[dict[tuple[str, str], Recording]]:
    """For each long text that several hold, a recording of each corpus and subject."""
    used = [(c.name, r) for c in corpora.values() for r in c.recordings if _gives_text(c, r)]
    files = [(name, r, r.transcript) for name, r in used if r.transcript]
    twins = {
        r for uses in _identical(files, _SHORTEST_TELLING_TEXT_BYTES, memo) for _, r, _ in uses
    }
    holders: dict[str, dict[tuple[str, str], Recording]] = defaultdict(dict)
    for name, recording in used:
        # Only the participant's words count, since two people may share one transcript.
        turns = read_speech(recording).turns if recording in twins else None
        cell = "" if recording.transcript else recording.text or ""
        text = " ".join(turn.text for turn in turns) if isinstance(turns, list) else cell
        if (
            len((plain := " ".join(text.casefold().split())).encode())
            >= _SHORTEST_TELLING_TEXT_BYTES
        ):
            holders[plain][name, recording.subject] = recording
    return [sharing for sharing in holders.values() if len(sharing) > 1]


def _gives_text(corpus: Corpus, recording: Recording) -> bool:
    filters = [corpus.settings.filters.get(kind) for kind in corpus.kinds_from("words")]
    is_kept = any(chosen is None or chosen.keeps_task(recording.task) for chosen in filters)
    return is_kept or bool(corpus.published and recording.text)


def _identical_media(corpora: Mapping[str, Corpus], memo: Path) -> list[list[Use]]:
    uses = [
        (c.name, r, source) for c in corpora.values() for r in c.recordings for source in r.media
    ]
    return _identical(uses, _SMALLEST_RECORDING_BYTES, memo)


def _identical(uses: list[Use], smallest_bytes: int, memo: Path) -> list[list[Use]]:
    """The groups of files with one content."""
    by_size: dict[int, list[Use]] = defaultdict(list)
    for use in uses:
        if use[2].member is None and use[2].path.is_file():
            by_size[use[2].path.stat().st_size].append(use)
    suspects = [
        use
        for size, alike in by_size.items()
        if size >= smallest_bytes and len(alike) > 1
        for use in alike
    ]
    digests = content_digests((source.path for *_, source in suspects), memo)
    by_content = defaultdict(list)
    for use in suspects:
        by_content[digests[use[2].path]].append(use)
    return [alike for alike in by_content.values() if len(alike) > 1]


def _is_one_person(source: Source, recording: Recording, other: Recording) -> bool:
    """Two people may share a file, each with their own channel or name and their own region."""
    if source in (*recording.openface, recording.features):
        return True
    if source == recording.video and recording.face_area == other.face_area:
        return True
    return source == recording.sound and recording.selection == other.selection


def _is_readable(source: Source, recording: Recording) -> bool:
    """Damaged files are reported one by one, even where they are alike."""
    try:
        if source == recording.features:
            from evimood.extractors.imported.reading import read_features  # loads pyarrow

            return not read_features(source).is_blank
        return source in recording.openface or bool(probe(source))
    except DamagedInputError, OSError:
        return False
