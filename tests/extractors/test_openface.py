import io

import numpy as np
import pandas as pd
import pytest

from evimood.extractors.face.columns import DESCRIPTORS
from evimood.settings.corpora import parse_area
from support import miniatures
from support.extracting import rows_of, run_on
from support.miniatures import face_file
from support.studies import write

LEFT, RIGHT = (-150, 50), (150, -50)


def faces_file(folder, frames):
    """Each frame maps a face_id to the head's offset across and down, in millimetres."""
    lines = ["frame,face_id,timestamp,confidence,success,pose_Tx,pose_Ty,pose_Tz,AU12_r"]
    for number, faces in enumerate(frames):
        lines += [
            f"{number + 1},{n},{number / 10},0.98,1,{x},{y},600,1" for n, (x, y) in faces.items()
        ]
    return write(folder / "faces.csv", "\n".join(lines))


def test_columns_are_taken_by_name_and_failed_frames_are_null(tmp_path):
    text = face_file(["x_0", "X_0", *DESCRIPTORS[::-1]], 1, ", ", lead=["face_id"])
    rows = rows_of("openface", write(tmp_path / "a.csv", "\ufeff" + text.replace("\n", "\r\n")))
    expected = pd.read_csv(io.StringIO(text), skipinitialspace=True)
    np.testing.assert_allclose(rows.time, expected.timestamp)
    np.testing.assert_allclose(rows[DESCRIPTORS].drop(1), expected[DESCRIPTORS].drop(1), rtol=1e-6)
    assert rows.loc[1, DESCRIPTORS].isna().all()


def test_landmarks_are_not_mistaken_for_gaze(tmp_path):
    rows = rows_of("openface", write(tmp_path / "a.csv", face_file(["x_0", "y_0", "AU12_r"], 1)))
    assert rows[DESCRIPTORS].dropna(axis=1, how="all").columns.tolist() == ["AU12_r"]


def test_clnf_files_give_34_columns_and_the_rest_are_null(tmp_path):
    folder = miniatures.daic_woz(tmp_path, packed=False) / "367_P"
    rows = rows_of("openface", *sorted(folder.glob("*CLNF*")), skipped=((1.95, 3.05),))
    assert rows[DESCRIPTORS].notna().any().sum() == 34
    assert rows.success.sum() == 40 - 1 - 11
    assert rows.loc[rows.success == 0, DESCRIPTORS].isna().all(axis=None)
    first = rows.iloc[0]
    angle = np.arctan2(first.gaze_0_x + first.gaze_1_x, -(first.gaze_0_z + first.gaze_1_z))
    assert first.gaze_angle_x == pytest.approx(angle)


def test_of_several_faces_the_longest_tracked_is_kept(tmp_path):
    text = (
        "frame,face_id,timestamp,confidence,success,AU12_r\n1,0,0,1,1,4\n1,1,0,1,1,1\n2,1,.1,1,1,2"
    )
    assert rows_of("openface", write(tmp_path / "a.csv", text)).AU12_r.tolist() == [1, 2]


def test_a_second_person_is_reported(tmp_path):
    rows, outcome = run_on(
        "openface", faces_file(tmp_path, [{1: RIGHT}] + [{0: LEFT, 1: RIGHT}] * 9)
    )
    assert rows.pose_Tx.tolist() == [150] * 10
    assert "more than one person" in outcome.reason


@pytest.mark.parametrize(
    ("region", "expected"),
    [("left", LEFT), ("right", RIGHT), ("top", RIGHT), ("0.2, 0.5, 0.4, 1", LEFT)],
)
def test_a_named_region_picks_the_person(tmp_path, region, expected):
    path = faces_file(tmp_path, [{0: LEFT, 1: RIGHT}] * 5 + [{1: LEFT, 0: RIGHT}] * 5)
    rows, outcome = run_on("openface", path, area=parse_area(region))
    assert rows.pose_Tx.tolist() == [expected[0]] * 10
    assert outcome.reason is None


def test_frames_with_only_someone_else_are_null(tmp_path):
    path = faces_file(tmp_path, [{0: LEFT, 1: RIGHT}] * 2 + [{0: RIGHT}] * 8)
    rows, outcome = run_on("openface", path, area=parse_area("left"))
    assert rows.success.tolist() == [1] * 2 + [0] * 8
    assert rows.loc[2:, DESCRIPTORS].isna().all(axis=None)
    assert (outcome.seconds, outcome.share_tracked) == pytest.approx((1, 0.2))


def test_a_region_with_nobody_in_it_gives_that_reason(tmp_path):
    _, outcome = run_on("openface", faces_file(tmp_path, [{0: RIGHT}] * 3), area=parse_area("left"))
    assert outcome.status == "empty"
    assert "face_region" in outcome.reason


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([{0: LEFT, 1: RIGHT}] * 6 + [{0: RIGHT, 1: LEFT}] * 6, [-150] * 12),
        (
            [{0: LEFT}] * 5 + [{0: RIGHT}] * 3 + [{0: LEFT}] * 2,
            [-150] * 5 + [np.nan] * 3 + [-150] * 2,
        ),
    ],
    ids=["two trackers swap", "one tracker jumps"],
)
def test_an_id_that_passes_to_someone_else_is_not_followed(tmp_path, frames, expected):
    rows, outcome = run_on("openface", faces_file(tmp_path, frames))
    np.testing.assert_array_equal(rows.pose_Tx, expected)
    assert "more than one person" in outcome.reason


@pytest.mark.parametrize(
    "frames",
    [
        [{0: LEFT}] * 5 + [{1: LEFT}] * 5 + [{2: LEFT}] * 2,
        [{n // 4: (40 * n, 0)} for n in range(12)],
        [{0: LEFT, 1: (-145, 50)}] * 12,
        [{0: LEFT}] * 6 + [{}] * 30 + [{0: RIGHT}] * 6,
    ],
    ids=["renewed ids", "moving", "tracked twice", "back in another seat"],
)
def test_one_person_is_kept_throughout(tmp_path, frames):
    rows, outcome = run_on("openface", faces_file(tmp_path, frames))
    assert rows.success.tolist() == [1] * 12
    assert outcome.reason is None


def test_without_positions_people_cannot_be_placed(tmp_path):
    header = "frame,face_id,timestamp,success,AU12_r\n"
    two = write(tmp_path / "two.csv", header + "1,0,0,1,4\n1,1,0,1,1\n2,1,.1,1,2")
    one = write(tmp_path / "one.csv", header + "1,0,0,1,4\n2,0,.1,1,2")
    assert "more than one person" in run_on("openface", two)[1].reason
    for path, status in (two, "failed"), (one, "ok"):
        _, outcome = run_on("openface", path, area=parse_area("left"))
        assert outcome.status == status
        assert outcome.reason.endswith("with -pose")


def test_a_region_applies_to_all_three_clnf_files(tmp_path):
    files = sorted((miniatures.daic_woz(tmp_path, packed=False) / "367_P").glob("*CLNF*"))
    assert run_on("openface", *files, area=parse_area("right"))[1].reason is None
    assert run_on("openface", *files, area=parse_area("left"))[1].status == "empty"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (face_file(DESCRIPTORS, 1)[:-60], "cut off"),
        (face_file(DESCRIPTORS, 1, frames=0), "cut off"),
        (face_file(DESCRIPTORS, 1, ";"), "comma-separated"),
        (face_file(DESCRIPTORS, 1, failed="oops"), "not plain numbers"),
        ("face, confidence, AU12_r\n0, 1, 2", "lacks timestamp"),
        (face_file(DESCRIPTORS, 1).replace(".", ","), "decimal commas"),
        (face_file(DESCRIPTORS, 1, ", ").replace(".", ","), "decimal commas"),
        (face_file(DESCRIPTORS, 1, ";").replace(".", ","), "decimal commas"),
        ("frame, timestamp, success, AU12_r\n1, 0.000, 1, 2\n2, 0.000, 1, 3", "folder of images"),
        ("timestamp, success, AU12_r\n0.000, 1, 2\n0.000, 1, 3", "folder of images"),
    ],
    ids=[
        "cut",
        "header only",
        "semicolons",
        "words",
        "still image",
        "decimal commas",
        "decimal commas and spaces",
        "decimal commas and semicolons",
        "no times",
        "no times or frame numbers",
    ],
)
def test_a_damaged_file_is_reported(tmp_path, text, cause):
    rows, outcome = run_on("openface", write(tmp_path / "a.csv", text))
    assert rows is None
    assert outcome.reason.startswith("a.csv: ")
    assert cause in outcome.reason
