"""OpenFace's 49 columns, in the order of E-DAIC's files."""

import pyarrow as pa

from evimood.extractors.entries import timed_schema

POSE = [f"pose_{name}" for name in ("Tx", "Ty", "Tz", "Rx", "Ry", "Rz")]
GAZE_VECTORS = [f"gaze_{eye}_{axis}" for eye in (0, 1) for axis in "xyz"]
GAZE = [*GAZE_VECTORS, "gaze_angle_x", "gaze_angle_y"]
_UNITS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 28, 45)
INTENSITIES = [f"AU{unit:02d}_r" for unit in _UNITS if unit != 28]
PRESENCES = [f"AU{unit:02d}_c" for unit in _UNITS]
DESCRIPTORS = [*POSE, *GAZE, *INTENSITIES, *PRESENCES]

SCHEMA = timed_schema(
    confidence=pa.float32(), success=pa.int8(), **dict.fromkeys(DESCRIPTORS, pa.float32())
)
