"""Stored features are reused for as long as their recipe is the same.

If one of these fails, an extractor's output has changed. Raise its number in VERSIONS, and put the
new values under the new number.
"""

import numpy as np
import pytest

from evimood.extractors.recipes import VERSIONS
from support.extracting import rows_of
from support.media import demo_video

GOLDEN = {}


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
