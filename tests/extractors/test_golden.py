"""Stored features are reused for as long as their recipe is the same.

If one of these fails, an extractor's output has changed. Raise its number in VERSIONS, and put the
new values under the new number.
"""

import numpy as np
import pytest

from evimood.extractors.recipes import VERSIONS
from support.extracting import rows_of
from support.media import demo_video

GOLDEN = {
    ("voice", 1): [332, 9.1208, 643.56, 27.665, 2.3146],
    ("face", 1): [40, 32.864, 0.26545, 0.055831, 0.025878],
    ("appearance", 1): [20, 0.062178, 0.089098, 0.054404, 0.072738],
    ("text", 1): [2, 0.30766, 0.35245, 0.30522, 0.33125],
}


def digest_of(extractor):
    """The row count, and the mean size of each quarter of the columns."""
    if extractor == "text":
        rows = rows_of("text", lines=((None, "Lately I sleep badly. 我很累。"),))
    else:
        rows = rows_of(extractor, demo_video())
    values = (
        np.stack(rows.embedding) if "embedding" in rows else rows.dropna(axis=1).to_numpy(float)
    )
    return [len(rows), *(np.abs(part).mean() for part in np.array_split(values, 4, axis=1))]


@pytest.mark.parametrize("extractor", ["voice", "face", "appearance", "text"])
def test_output_is_unchanged_within_a_version(extractor):
    assert digest_of(extractor) == pytest.approx(GOLDEN[extractor, VERSIONS[extractor]], rel=0.01)
