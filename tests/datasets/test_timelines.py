from dataclasses import replace

import numpy as np

from evimood.datasets.timelines import Stream, join_recordings, pooled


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
