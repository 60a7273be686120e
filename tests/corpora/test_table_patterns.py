import time
from itertools import combinations_with_replacement, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evimood.corpora.table.patterns import NamePattern
from evimood.errors import EvimoodError
from support.studies import corpus_at, write

WORDS = st.text("12a_", max_size=2)
WILDCARDS = st.sampled_from(["{subject}", "{visit}", "{task}", "*"])


def by_brute_force(parts, known, name):
    """Tries every way to cut the name into the parts."""
    readings = []
    for cuts in combinations_with_replacement(range(len(name) + 1), len(parts) - 1):
        fields, preference = {}, []
        for part, (start, end) in zip(parts, pairwise([0, *cuts, len(name)]), strict=True):
            text, field = name[start:end], part.strip("{}")
            if part == "*":
                fits = "/" not in text
            elif field == part:
                fits = text == part
            elif field in fields:
                fits = text == fields[field]
            elif field in known:
                edges = name[:start][-1:] + text[:1], text[-1:] + name[end:][:1]
                fits = text in known[field] and not any(len(e) == 2 and e.isdigit() for e in edges)
            else:
                fits = text and "/" not in text
            if not fits:
                break
            if field != part:
                fields[field] = text
            preference.append(len(text) if part == "*" else -len(text))
        else:
            readings.append((preference, fields))
    return min(readings, key=lambda reading: reading[0])[1] if readings else None


@settings(max_examples=300)
@given(
    parts=st.lists(WILDCARDS | st.sampled_from("_/1a"), min_size=1, max_size=5),
    subjects=st.lists(WORDS.filter(bool), min_size=1, max_size=4),
    visits=st.lists(WORDS, min_size=1, max_size=3),
    choices=st.data(),
)
def test_a_name_is_read_as_brute_force_reads_it(parts, subjects, visits, choices):
    known = {"subject": subjects, "visit": visits}
    likely = {"{subject}": st.sampled_from(subjects), "{visit}": st.sampled_from(visits)}
    likely |= {"{task}": WORDS, "*": WORDS | st.just("/")}
    name = "".join(choices.draw(likely.get(part, st.just(part))) for part in parts)
    assert NamePattern("".join(parts), known).match(name) == by_brute_force(parts, known, name)


def test_a_name_takes_no_longer_to_read_in_a_large_table():
    def seconds(count):
        pattern = NamePattern("*_{subject}_{task}.wav", {"subject": map(str, range(count))})
        start = time.process_time()
        assert all(pattern.match(f"clinic_{n % 100}_free.wav") for n in range(5000))
        return time.process_time() - start

    assert seconds(50_000) < 10 * seconds(100) + 0.1


def visits_joined(folder, **keys):
    for name in "1_pre.wav", "1_post.wav", "2_pre.wav":
        write(folder / name, "")
    text = "subject,visit\n1,baseline_arm_1\n1,post\n2,baseline_arm_2\n"
    keys = {"files": {"audio": "{subject}_{visit}.wav"}, **keys}
    return corpus_at(write(folder / "table.csv", text), **keys)


def test_events_are_joined_to_the_names_in_files(tmp_path):
    names = {"baseline_arm_1": "pre", "baseline_arm_2": "pre", "posr": "end"}
    corpus = visits_joined(tmp_path, visit_names=names)
    assert [(r.visit, r.audio.name) for r in corpus.recordings] == [
        ("baseline_arm_1", "1_pre.wav"),
        ("post", "1_post.wav"),
        ("baseline_arm_2", "2_pre.wav"),
    ]
    assert corpus.notes == ["visit_names: no row has the visit 'posr'. Did you mean 'post'?"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"visit_names": {"baseline_arm_1": "post"}}, "rows 2 and 3 are two visits of 1"),
        ({"visit_names": {"post": "end"}, "files": {}}, "visit_names is for a pattern"),
        ({"files": {"audio": "{recording}.wav"}}, "would give each file to every subject"),
    ],
)
def test_a_join_that_cannot_be_right_is_refused(tmp_path, keys, expected):
    with pytest.raises((EvimoodError, ValueError), match=expected):
        visits_joined(tmp_path, **keys)
