import io

import numpy as np
import pandas as pd
import pytest

from evimood.extractors.face.columns import DESCRIPTORS
from support import miniatures
from support.extracting import rows_of, run_on
from support.miniatures import face_file
from support.studies import write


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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (face_file(DESCRIPTORS, 1)[:-60], "cut off"),
        (face_file(DESCRIPTORS, 1, frames=0), "cut off"),
        (face_file(DESCRIPTORS, 1, ";"), "comma-separated"),
        (face_file(DESCRIPTORS, 1, failed="oops"), "not plain numbers"),
        ("face, confidence, AU12_r\n0, 1, 2", "lacks timestamp"),
    ],
    ids=["cut", "header only", "semicolons", "words", "still image"],
)
def test_a_damaged_file_is_reported(tmp_path, text, cause):
    rows, outcome = run_on("openface", write(tmp_path / "a.csv", text))
    assert rows is None
    assert outcome.reason.startswith("a.csv: ")
    assert cause in outcome.reason
