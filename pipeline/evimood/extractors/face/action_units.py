"""Action units from distances between landmarks, on OpenFace's scale of 0 to 5.

Each unit is the movement that defines it in the Facial Action Coding System. A unit that
landmarks cannot measure is left out here, and is null in the output.
"""

from dataclasses import dataclass

import numpy as np

from evimood.extractors.face.pose import frontal_shape

_X, _Y, _Z = range(3)
# Name: the landmarks to measure from, those to measure to, and the axis.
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
    "mouth_corner_depth": ([0, 17], [61, 291], _Z),
    "lip_thickness": ([0, 14], [13, 17], _Y),
    "lip_gap": ([13], [14], _Y),
    "lip_to_chin": ([17], [152], _Y),
}
_LOWER_LID, _UPPER_LID, _EYE_CORNERS = [3, 4, 5], [11, 12, 13], [0, 8]


@dataclass(frozen=True)
class Unit:
    grows_with: tuple[str, ...]
    shrinks_with: tuple[str, ...]
    intensity_per_mm: float
    present_from: float
    # As in OpenFace, some units count from a fixed neutral face and the rest from the person's.
    neutral_mm: float | None = None
    neutral_quantile: float = 0.5


UNITS = {
    "AU01": Unit(("inner_brow_height", "brow_to_nostril"), (), 0.17, 0.4),
    "AU02": Unit(("outer_brow_height",), (), 0.19, 0.3),
    "AU05": Unit(("eye_opening", "eye_to_cheek"), (), 0.19, 0.2),
    "AU06": Unit(("mouth_width", "nose_width"), ("eye_to_cheek",), 0.09, 0.6, neutral_mm=61.7),
    "AU07": Unit((), ("brow_to_nostril", "eye_opening"), 0.55, 0.2),
    "AU09": Unit((), ("brow_to_nostril", "nose_to_upper_lip"), 0.14, 0.4),
    "AU10": Unit(("nose_width",), ("nose_to_upper_lip",), 0.27, 0.2, neutral_mm=28.2),
    "AU12": Unit(("mouth_width",), ("eye_to_mouth_corner",), 0.11, 0.5, neutral_mm=-18.1),
    "AU14": Unit(("mouth_corner_depth",), ("eye_to_mouth_corner",), 0.18, 0.2, neutral_mm=-52.2),
    "AU17": Unit(("lip_to_chin",), ("nose_to_lower_lip",), 0.16, 0.5),
    "AU23": Unit((), ("lip_thickness", "lip_gap"), 0.14, 0.8),
    "AU25": Unit(("lip_gap",), (), 0.12, 0.8, neutral_quantile=0.1),
    "AU26": Unit(("nose_to_lower_lip",), (), 0.13, 1.1, neutral_quantile=0.2),
    "AU45": Unit((), ("lid_gap",), 0.32, 0.3),
}


def facial_distances(meshes: np.ndarray, eyes: np.ndarray) -> dict[str, np.ndarray]:
    """In millimetres, for each frame."""
    shape = frontal_shape(meshes)
    distances = {
        name: (shape[:, end, axis] - shape[:, start, axis]).mean(axis=1)
        for name, (start, end, axis) in _DISTANCES.items()
    }
    # The iris model follows a closing lid better than the mesh does.
    flat = eyes[..., :2]
    gap = np.linalg.norm(flat[:, :, _LOWER_LID] - flat[:, :, _UPPER_LID], axis=-1).mean(axis=2)
    width = np.linalg.norm(np.diff(flat[:, :, _EYE_CORNERS], axis=2)[:, :, 0], axis=-1)
    return distances | {"lid_gap": 30 * gap.sum(axis=1) / width.sum(axis=1)}


def movement(unit: Unit, distances: dict[str, np.ndarray]) -> np.ndarray:
    terms = [distances[name] for name in unit.grows_with]
    return np.sum(terms + [-distances[name] for name in unit.shrinks_with], axis=0)


def action_units(distances: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The `_r` and `_c` columns, from the distances in all tracked frames of one recording."""
    columns = {}
    for name, unit in UNITS.items():
        moved = movement(unit, distances)
        own_neutral = np.quantile(moved, unit.neutral_quantile)
        neutral = own_neutral if unit.neutral_mm is None else unit.neutral_mm
        intensity = np.clip((moved - neutral) * unit.intensity_per_mm, 0, 5)
        columns[f"{name}_r"] = intensity
        columns[f"{name}_c"] = (intensity >= unit.present_from).astype(float)
    return columns
