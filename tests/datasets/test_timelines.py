from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from evimood.datasets.summaries import summarise
from evimood.datasets.timeline_cache import CachedTimelines
from evimood.datasets.timelines import Stream, join_recordings, pooled
from evimood.extractors.registry import built_in_of
from support.extracting import RECIPES


def stream(times, values):
    return pooled(np.array(times, float), np.array(values, np.float32)[:, None], steps_per_second=1)


def test_modalities_share_a_clock_and_a_lost_frame_is_not_a_zero():
    face = stream([0, 0.5, 1, 1.5, 3, 9], [2, 4, 6, np.nan, np.nan, 8])
    timeline = join_recordings(
        [{"face": face, "looks": stream([0, 7], [1, 2])}, {"face": stream([0], [9])}]
    )
    assert timeline.length == 5  # seconds 0, 1, 7 and 9, then the second recording
    assert timeline.streams["face"].steps.tolist() == [0, 1, 3, 4]
    assert timeline.streams["face"].values[:, 0].tolist() == [3, 6, 8, 9]
    assert timeline.streams["looks"].steps.tolist() == [0, 2]


def test_each_untimed_kind_counts_its_rows_apart_from_the_clock():
    three = Stream(np.ones((3, 1)), np.arange(3), is_timed=False)
    one = replace(three, values=np.ones((1, 1)), steps=np.arange(1))
    timeline = join_recordings([{"words": three, "vector": one}] * 2)
    assert timeline.length == 0
    assert timeline.streams["words"].steps.tolist() == list(range(6))
    assert timeline.streams["vector"].steps.tolist() == [0, 1]


def text(values, answers):
    rows = np.array(values, np.float32)[:, None]
    return {"text": Stream(rows, np.arange(len(rows)), True, False, answers=np.array(answers))}


def test_a_wordy_answer_counts_as_much_as_a_short_one(tmp_path):
    joined = join_recordings([text([1, 2, 3, 10], [0, 0, 0, 1]), text([5, 7], [0, 0])])
    for timeline in joined, CachedTimelines([joined], 1, tmp_path / "cache").timeline(0):
        answers = timeline.by_answer().streams["text"]
        assert (answers.values[:, 0].tolist(), answers.steps.tolist()) == ([2, 10, 6], [0, 1, 2])
        summary = summarise(timeline)
        assert (summary.values["text"].item(), summary.step_counts["text"]) == (6, 6)
    assert summarise(joined.without_answers()).values["text"] == pytest.approx(28 / 6)
    assert joined.digest() != joined.without_answers().digest()


def test_a_post_keeps_its_sentences():
    post = join_recordings([text([1, 2, 3], [0, 0, 0])])
    assert post.by_answer().streams["text"].values[:, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"time": [None] * 3, "turn": [2, 2, 5]}, [0, 0, 1]),
        ({"time": [0.0, 4.5, 4.5]}, [0, 1, 1]),
        ({"time": pa.nulls(3, pa.float64())}, [0, 0, 0]),
    ],
)
def test_an_answer_is_a_turn(columns, expected):
    assert built_in_of(RECIPES["text"]).answers(pa.table(columns)).tolist() == expected
