"""What is measured on a face: distances between landmarks, and the skin's texture between them."""

import cv2
import numpy as np

from evimood.extractors.face.pose import frontal_shape
from evimood.extractors.face.tracking import Face

_X, _Y, _Z = range(3)
# The landmarks to measure from, those to measure to, and the axis.
_DISTANCES = {
    "inner_brow_height": ([107, 336], [133, 362], _Y),
    "outer_brow_height": ([63, 293], [33, 263], _Y),
    "brow_to_nostril": ([55, 285], [129, 358], _Y),
    "eye_opening": ([159, 386], [145, 374], _Y),
    "eye_to_cheek": ([33, 263], [50, 280], _Y),
    "eye_to_mouth_corner": ([133, 362], [61, 291], _Y),
    "nose_width": ([129], [358], _X),
    "nose_to_upper_lip": ([2], [0], _Y),
    "nose_to_lower_lip": ([2], [17], _Y),
    "mouth_width": ([61], [291], _X),
    "lip_thickness": ([0, 14], [13, 17], _Y),
    "lip_gap": ([13], [14], _Y),
}
_LOWER_LID, _UPPER_LID, _EYE_CORNERS = [3, 4, 5], [11, 12, 13], [0, 8]

_CHIN, _EYELIDS = [200, 199, 201, 421, 208, 428], [159, 145, 386, 374]
_BESIDE_MOUTH = [212, 432, 214, 434]
# The filter to apply, and the landmarks at which its response is averaged.
_TEXTURES = {
    "brow_furrow": ("vertical lines", [9, 8]),
    "brow_furrow_edges": ("vertical edges", [9, 8]),
    "forehead_brightness": ("brightness", [151, 108, 337, 69, 299, 104, 333]),
    "lid_edges": ("horizontal edges", _EYELIDS),
    "nose_wrinkle": ("horizontal edges", [114, 343, 217, 437, 188, 412]),
    "cheek_brightness": ("brightness", [118, 347, 119, 348, 117, 346]),
    "upper_nasolabial_fold": ("vertical lines", [203, 423, 36, 266, 142, 371]),
    "nasolabial_fold": ("horizontal lines", [206, 426, 216, 436]),
    "dimple": ("horizontal lines", _BESIDE_MOUTH),
    "purse_lines": ("vertical lines", _BESIDE_MOUTH),
    "chin_crease": ("horizontal lines", [43, 273, 202, 422, 204, 424]),
    "chin_dimpling": ("vertical lines", _CHIN),
    "chin_brightness": ("brightness", _CHIN),
}
_PIXELS = 128


def distances(meshes: np.ndarray, eyes: np.ndarray) -> dict[str, np.ndarray]:
    """In millimetres, for each frame, with the head's rotation removed."""
    shape = frontal_shape(meshes)
    millimetres = {
        name: (shape[:, end, axis] - shape[:, start, axis]).mean(axis=1)
        for name, (start, end, axis) in _DISTANCES.items()
    }
    # The iris model follows a closing lid better than the mesh does.
    eye_points = eyes[..., :2]
    lid_offsets = eye_points[:, :, _LOWER_LID] - eye_points[:, :, _UPPER_LID]
    gap = np.linalg.norm(lid_offsets, axis=-1).mean(axis=2)
    width = np.linalg.norm(np.diff(eye_points[:, :, _EYE_CORNERS], axis=2)[:, :, 0], axis=-1)
    return millimetres | {"lid_gap": 30 * gap.sum(axis=1) / width.sum(axis=1)}


def textures(picture: np.ndarray, face: Face) -> dict[str, float]:
    """For one frame. They are measured on log brightness, so exposure and skin tone cancel."""
    crop = cv2.resize(face.region.cut(picture, 192), (_PIXELS,) * 2, interpolation=cv2.INTER_AREA)
    grey = cv2.transform(crop.astype(np.float32), np.full((1, 3), 1 / 3))
    log_brightness = cv2.GaussianBlur(np.log(grey + 10), (0, 0), 1.0)
    maps = {
        "vertical edges": cv2.blur(np.abs(cv2.Sobel(log_brightness, -1, 1, 0)), (7, 7)),
        "horizontal edges": cv2.blur(np.abs(cv2.Sobel(log_brightness, -1, 0, 1)), (7, 7)),
        "vertical lines": cv2.blur(np.maximum(cv2.Sobel(log_brightness, -1, 2, 0), 0), (7, 7)),
        "horizontal lines": cv2.blur(np.maximum(cv2.Sobel(log_brightness, -1, 0, 2), 0), (7, 7)),
        "brightness": cv2.blur(log_brightness, (5, 5)) - log_brightness[40:96, 44:84].mean(),
    }
    x, y = face.region.to_crop(face.mesh, _PIXELS)
    return {
        name: maps[kind][y[landmarks], x[landmarks]].mean()
        for name, (kind, landmarks) in _TEXTURES.items()
    }
