import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import evimood
from evimood.corpora.manifest import Recording
from evimood.extraction.running import Result
from evimood.extraction.scarcity import with_scarcity
from evimood.extractors.entries import Outcome
from evimood.extractors.modality import Modality
from evimood.runtime.layout import Study
from evimood.stages import extract

SPEECH = Modality("speech")


def reasons_for(*outcomes, modality=SPEECH):
    """Of the recordings of one visit."""
    recordings = [Recording("1", "1", str(n)) for n in range(len(outcomes))]
    results = {(str(n), "kind"): Result(outcome) for n, outcome in enumerate(outcomes)}
    noted = with_scarcity(results, recordings, {"kind": modality})
    assert with_scarcity(noted, recordings, {"kind": modality}) == noted
    return [result.outcome.reason for result in noted.values()]


def kept(seconds, **more):
    return Outcome("ok", rows=3, seconds_kept=seconds, **more)


def test_a_visit_that_predict_would_decline_is_doubtful():
    warning = "its whole visit has only 1.4 s of speech, and `predict` needs 1.5 s"
    assert reasons_for(kept(1.499)) == [warning]
    assert reasons_for(kept(0.7), kept(0.7), Outcome("empty", "none")) == [*[warning] * 2, "none"]
    assert reasons_for(kept(1.5)) == [None]


def test_short_answers_add_up_and_only_a_scrap_among_them_is_doubtful():
    assert reasons_for(kept(1), kept(1.2), kept(0.29)) == [
        *[None] * 2,
        "it has only 0.29 s of speech",
    ]


def test_a_face_that_is_seldom_seen_is_doubtful_however_long_the_video():
    outcomes = kept(50, share_tracked=0.03, reason="earlier"), kept(50, share_tracked=0.5)
    assert reasons_for(*outcomes) == ["earlier; the face is seen in only 3% of the frames", None]


@pytest.mark.parametrize(
    ("outcome", "modality"),
    [
        (kept(None), SPEECH),
        (kept(0.1), Modality("vectors", least_amount=0.01)),
        (Outcome("ok", rows=1), Modality("text", is_timed=False, least_amount=1)),
    ],
)
def test_what_was_not_measured_or_has_no_such_limit_is_not_doubtful(outcome, modality):
    assert reasons_for(outcome, modality=modality) == [None]


def test_a_released_folder_gets_the_warnings_and_keeps_its_visits(study, capsys):
    source = Path(__file__).parents[1] / "formats" / "version-1" / "features"
    folder = shutil.copytree(source, study / "data" / "theirs")
    quality = pq.read_table(folder / "quality.parquet")
    shares = [0.03] + [None] * (len(quality) - 1)
    position = quality.schema.get_field_index("share_tracked")
    pq.write_table(
        quality.set_column(position, "share_tracked", [shares]), folder / "quality.parquet"
    )
    evimood.add("theirs", folder, "features", study=study)
    extract.run(Study.open(study))
    published = pd.read_parquet(study / "features" / "theirs" / "quality.parquet")
    assert published.reason.dropna().tolist() == ["the face is seen in only 3% of the frames"]
    assert "To check in theirs: 1 doubtful." in capsys.readouterr().err
    assert len(evimood.load(study, "theirs")) == len(evimood.load(source))
