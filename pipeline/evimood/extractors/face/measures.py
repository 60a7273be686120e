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
# What to look for, and the landmarks to look around.
_TEXTURES = {
    "brow_furrow": ("upright lines", [9, 8]),
    "brow_furrow_edges": ("upright edges", [9, 8]),
    "forehead_brightness": ("brightness", [151, 108, 337, 69, 299, 104, 333]),
    "lid_edges": ("level edges", _EYELIDS),
    "nose_wrinkle": ("level edges", [114, 343, 217, 437, 188, 412]),
    "cheek_brightness": ("brightness", [118, 347, 119, 348, 117, 346]),
    "upper_nasolabial_fold": ("upright lines", [203, 423, 36, 266, 142, 371]),
    "nasolabial_fold": ("level lines", [206, 426, 216, 436]),
    "dimple": ("level lines", _BESIDE_MOUTH),
    "purse_lines": ("upright lines", _BESIDE_MOUTH),
    "chin_crease": ("level lines", [43, 273, 202, 422, 204, 424]),
    "chin_dimpling": ("upright lines", _CHIN),
    "chin_brightness": ("brightness", _CHIN),
}
_PIXELS = 128


def distances(meshes: np.ndarray, eyes: np.ndarray) -> dict[str, np.ndarray]:
    """In millimetres, for each frame, with the head's turn taken out."""
    shape = frontal_shape(meshes)
    found = {
        name: (shape[:, end, axis] - shape[:, start, axis]).mean(axis=1)
        for name, (start, end, axis) in _DISTANCES.items()
    }
    # The iris model follows a closing lid better than the mesh does.
    flat = eyes[..., :2]
    gap = np.linalg.norm(flat[:, :, _LOWER_LID] - flat[:, :, _UPPER_LID], axis=-1).mean(axis=2)
    width = np.linalg.norm(np.diff(flat[:, :, _EYE_CORNERS], axis=2)[:, :, 0], axis=-1)
    return found | {"lid_gap": 30 * gap.sum(axis=1) / width.sum(axis=1)}


def textures(picture: np.ndarray, face: Face) -> dict[str, float]:
    """For one frame. They are measured on log brightness, so exposure and skin tone cancel."""
    crop = cv2.resize(face.region.cut(picture, 192), (_PIXELS,) * 2, interpolation=cv2.INTER_AREA)
    grey = cv2.transform(crop.astype(np.float32), np.full((1, 3), 1 / 3))
    light = cv2.GaussianBlur(np.log(grey + 10), (0, 0), 1.0)
    maps = {
        "upright edges": cv2.blur(np.abs(cv2.Sobel(light, -1, 1, 0)), (7, 7)),
        "level edges": cv2.blur(np.abs(cv2.Sobel(light, -1, 0, 1)), (7, 7)),
        "upright lines": cv2.blur(np.maximum(cv2.Sobel(light, -1, 2, 0), 0), (7, 7)),
        "level lines": cv2.blur(np.maximum(cv2.Sobel(light, -1, 0, 2), 0), (7, 7)),
        "brightness": cv2.blur(light, (5, 5)) - light[40:96, 44:84].mean(),
    }
    x, y = face.region.to_crop(face.mesh, _PIXELS)
    return {name: maps[kind][y[at], x[at]].mean() for name, (kind, at) in _TEXTURES.items()}
