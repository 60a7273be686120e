import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evimood.datasets.splits import subject_folds, subject_holdout

VISITS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 1)), min_size=1, max_size=80)


@given(VISITS, st.integers(2, 6), st.integers(0, 99))
def test_no_subject_is_on_two_sides_whatever_the_row_order(visits, count, seed):
    subjects, outcomes = np.array(visits).T
    for divide, size in (subject_folds, count), (subject_holdout, 0.3):
        sides = divide(subjects.astype(str), outcomes, size, seed)
        assert len(set(zip(subjects, sides, strict=True))) == len(set(subjects))
        assert (divide(subjects[::-1].astype(str), outcomes[::-1], size, seed)[::-1] == sides).all()


def test_the_sides_are_alike():
    subjects, labels = np.arange(100), (np.arange(100) < 20).astype(int)
    folds = subject_folds(subjects, labels, 5, seed=1)
    assert np.bincount(folds).tolist() == [20] * 5
    assert np.bincount(folds, labels).tolist() == [4] * 5
    assert np.bincount(labels[subject_holdout(subjects, labels, 0.3, seed=1)]).tolist() == [24, 6]
