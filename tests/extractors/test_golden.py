"""Stored features are reused for as long as their recipe is the same.

If the first test fails, an extractor's output has changed. If that was meant, raise the extractor's
version, and write golden.json again: `PYTHONPATH=tests python -m support.golden`.
"""

from itertools import combinations, product

import pytest

from support.golden import (
    SAMPLES,
    Features,
    Reference,
    extract_sample,
    read_reference,
    statistics,
    summarise,
)

# Changing their sign changes nothing, and nor does swapping two of them.
BLANK_COLUMNS = {
    # Null, as they are never computed from video. The sample `openface` has values for them.
    "face": [
        *("AU15_r", "AU20_r"),
        *(f"AU{unit:02d}_c" for unit in (2, 4, 5, 7, 9, 14, 15, 17, 20, 23, 28)),
    ],
    "appearance": ["688"],  # zero: no known scene activates it
}


@pytest.fixture(scope="module", params=SAMPLES)
def reference(request):
    return Reference(request.param, read_reference()[request.param])


@pytest.fixture(scope="module")
def features(reference, tmp_path_factory):
    return extract_sample(reference.sample, tmp_path_factory.mktemp(reference.sample))


def test_output_is_unchanged_within_a_version(reference, features):
    assert features.version == reference.version
    assert reference.differences(summarise(features)) == []


def test_flipping_the_sign_of_any_column_is_noticed(reference, features):
    flipped = Features(features.version, [-table for table in features.tables])
    noticed = set(reference.differences(summarise(flipped)))
    unnoticed = [name for name in reference.columns if name not in noticed]
    assert unnoticed == BLANK_COLUMNS.get(reference.sample, [])


def test_swapping_any_two_columns_is_noticed(reference, features):
    columns = {name: features.column(name) for name in reference.columns}

    def passes_for(name, other):
        return reference.accepts(other, statistics(other, columns[name]))

    named = [name for name in columns if not name.isdigit()]
    dimensions = [name for name in columns if name.isdigit()]
    pairs = [*combinations(named, 2), *product(dimensions, named)]
    # There are millions of pairs of dimensions, but each can pass only for the one nearest to it.
    for name in dimensions:
        pairs.append((name, reference.nearest_dimension(statistics(name, columns[name]))))
    unnoticed = [(a, b) for a, b in pairs if a != b and passes_for(a, b) and passes_for(b, a)]
    assert unnoticed == list(combinations(BLANK_COLUMNS.get(reference.sample, []), 2))
