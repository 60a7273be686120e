import pickle
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evimood
from support.features import people, planted_features, planted_visits


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    return planted_visits(tmp_path_factory.mktemp("planted") / "clinic", people(6, visits=2))


@pytest.mark.parametrize(
    "index",
    [[7, 2], np.array([7, 2]), slice(3, 9, 2), np.arange(12) % 3 == 0, -1, (np.array([4, 1]), ...)],
)
def test_a_subset_keeps_each_visit_with_its_features(visits, index):
    chosen, subset = np.atleast_1d(np.arange(12)[index]), visits[index]
    assert subset.y.tolist() == visits.y[chosen].tolist()
    assert subset.groups.tolist() == visits.groups[chosen].tolist()
    np.testing.assert_array_equal(subset.summaries(), visits.summaries().iloc[chosen])
    assert subset[::-1].timeline(0).digest() == visits.timeline(chosen[-1]).digest()


def test_summaries_are_the_published_rows_moments_and_missing_is_not_zero(visits):
    rows = pd.read_parquet(visits.features.folder / "face").groupby("recording", sort=False)
    summaries = visits.summaries()
    np.testing.assert_allclose(summaries["face.AU12_r.mean"], rows.AU12_r.mean(), rtol=1e-5)
    np.testing.assert_allclose(summaries["face.AU12_r.sd"], rows.AU12_r.std(ddof=0), rtol=1e-5)
    sentences = pd.read_parquet(visits.features.folder / "text").groupby("recording").embedding
    np.testing.assert_allclose(
        summaries.filter(like="text."), [np.stack(rows).mean(0) for _, rows in sentences], atol=1e-5
    )
    assert summaries["face.AU04_r.mean"].isna().all()


def test_a_cache_or_a_pickle_gives_the_same_visits(tmp_path):
    visits = planted_visits(tmp_path / "a" / "clinic", people(5), kinds=["appearance", "text"])
    copy = pickle.loads(pickle.dumps(visits.cached(tmp_path / "cache")))
    pd.testing.assert_frame_equal(copy.summaries(), visits.summaries())
    assert [t.digest() for t in copy.timelines()] == [t.digest() for t in visits.timelines()]
    assert copy.digest() == visits.digest() != visits.blinded().digest()


def test_load_reads_a_published_folder_and_keeps_a_visit_with_no_score(tmp_path):
    recordings = people(4)
    severity = {recording.recording: recording.score for recording in recordings}
    recordings[1] = replace(recordings[1], score=None, label=None)
    planted_features(tmp_path / "clinic", recordings, severity=severity)
    visits = evimood.load(tmp_path / "clinic", kinds=["text"])
    assert np.isnan(visits.y).tolist() == [False, True, False, False]
    assert visits.labelled().groups.tolist() == ["000", "002", "003"]
    assert visits.summaries().shape == (4, 12)
    with pytest.raises(evimood.EvimoodError, match=r"no txet features\. Did you mean 'text'"):
        evimood.load(tmp_path / "clinic", kinds=["txet"])


def test_visits_refuse_a_folder_that_was_extracted_again(tmp_path):
    visits = planted_visits(tmp_path / "clinic", people(4))
    shutil.rmtree(tmp_path / "clinic")
    planted_features(tmp_path / "clinic", people(3))
    with pytest.raises(evimood.EvimoodError, match="Load them again"):
        visits.summaries()
