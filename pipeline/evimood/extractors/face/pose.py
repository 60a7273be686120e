"""Head pose and gaze from landmarks, in OpenFace's camera model, units and signs.

The camera's x axis points right in the picture, y down, and z away from the camera.
Arrays have one row for each frame. docs/face.md says how the constants were set.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from evimood.extractors.face.columns import GAZE, POSE

MAX_HEAD_ANGLE = np.radians(50)  # beyond this, the far eye and half the mouth are hidden

# Landmarks that expressions hardly move, as pairs across the face and down it.
_LEFT, _RIGHT = [33, 133, 234, 127, 129], [263, 362, 454, 356, 358]
_UPPER, _LOWER = [10, 109, 338], [2, 98, 327]
_RIGID = [*_LEFT, *_RIGHT, *_UPPER, *_LOWER]
_PITCH_OFFSET = 0.045
_RIGID_RADIUS_MM = 62.0
_ORIGIN_MM = np.array([0.0, 32.0, -9.0])  # OpenFace's origin, from the centre of those landmarks

_EYE_CORNERS, _PUPIL = [0, 8], 16
_GAZE_PER_EYE_WIDTH = np.array([0.6, 1.0])
_GAZE_PER_HEAD_TURN = np.array([0.82, 0.62])
_GAZE_OFFSETS = np.array([[0.11, 0.12], [-0.14, 0.12]])  # for each eye


def head_frame(meshes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The head's axes as columns (n, 3, 3), its centre (n, 3), and pixels per mm (n,)."""
    across = _unit((meshes[:, _RIGHT] - meshes[:, _LEFT]).sum(axis=1))
    back = _unit(np.cross(across, (meshes[:, _LOWER] - meshes[:, _UPPER]).sum(axis=1)))
    axes = np.stack([across, np.cross(back, across), back], axis=2)
    centre = meshes[:, _RIGID].mean(axis=1)
    radius = np.sqrt(((meshes[:, _RIGID] - centre[:, None]) ** 2).sum(axis=2).mean(axis=1))
    pitch_correction = Rotation.from_euler("x", _PITCH_OFFSET).as_matrix()
    return axes @ pitch_correction, centre, radius / _RIGID_RADIUS_MM


def frontal_shape(meshes: np.ndarray) -> np.ndarray:
    """The landmarks in millimetres, with the head's rotation and distance removed."""
    axes, centre, scale = head_frame(meshes)
    return (meshes - centre[:, None]) @ axes / scale[:, None, None]


def pose_and_gaze(meshes: np.ndarray, eyes: np.ndarray, sizes: np.ndarray) -> dict[str, np.ndarray]:
    """`sizes` holds each picture's width and height. `turn` is the angle away from the camera."""
    axes, centre, scale = head_frame(meshes)
    focal = (500 * sizes[:, 0] / 640 + 500 * sizes[:, 1] / 480) / 2  # OpenFace's guess
    position = np.column_stack([centre[:, :2] - sizes / 2, focal]) / scale[:, None]
    # The mesh shows the head as seen along the line of sight, not along the camera's axis.
    line_of_sight = _unit(position)
    to_camera = Rotation.from_rotvec(np.cross([0, 0, 1], line_of_sight)).as_matrix()
    rotation = to_camera @ axes
    angles = Rotation.from_matrix(rotation).as_euler("XYZ")
    pose = np.hstack([position + rotation @ _ORIGIN_MM, angles])

    vectors = [_gaze_vector(eyes[:, i], _GAZE_OFFSETS[i], axes, to_camera) for i in (0, 1)]
    gaze = np.hstack([*vectors, gaze_angles(*vectors)])
    turn = np.arccos(np.clip(axes[:, 2, 2], -1, 1))
    return dict(zip([*POSE, *GAZE], np.hstack([pose, gaze]).T, strict=True), turn=turn)


def gaze_angles(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """OpenFace's horizontal and vertical angle (n, 2), from the two eyes' vectors (n, 3)."""
    both = first + second
    return np.arctan2(both[:, :2], -both[:, 2:])


def _gaze_vector(
    eye: np.ndarray, offset: np.ndarray, axes: np.ndarray, to_camera: np.ndarray
) -> np.ndarray:
    corners = eye[:, _EYE_CORNERS, :2]
    width = np.linalg.norm(corners[:, 1] - corners[:, 0], axis=1, keepdims=True)
    pupil = (eye[:, _PUPIL, :2] - corners.mean(axis=1)) / np.maximum(width, 1e-6)
    facing = -axes[:, :2, 2]
    slope = pupil * _GAZE_PER_EYE_WIDTH + facing * _GAZE_PER_HEAD_TURN + offset
    direction = _unit(np.column_stack([slope, -np.ones(len(slope))]))
    return (to_camera @ direction[:, :, None])[:, :, 0]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
