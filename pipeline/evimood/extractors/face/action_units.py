"""Action units on OpenFace's scale of 0 to 5.

Each is an equally weighted sum of up to three signs that the Facial Action Coding System gives for
it. A column that does not follow OpenFace well enough is left out here, and is null in the output.
docs/face.md says how the constants were set.
"""

from dataclasses import dataclass

import numpy as np

# How much each measure usually varies within a recording, which puts them on one scale.
_SPREADS = {
    "inner_brow_height": 1.8,
    "outer_brow_height": 1.6,
    "brow_to_nostril": 1.5,
    "eye_opening": 1.1,
    "eye_to_cheek": 1.1,
    "eye_to_mouth_corner": 2.2,
    "nose_width": 1.1,
    "nose_to_upper_lip": 1.0,
    "nose_to_lower_lip": 4.2,
    "mouth_width": 3.0,
    "lip_thickness": 0.54,
    "lip_gap": 4.1,
    "lid_gap": 2.0,
    "brow_furrow": 0.0024,
    "brow_furrow_edges": 0.038,
    "forehead_brightness": 0.044,
    "lid_edges": 0.12,
    "nose_wrinkle": 0.021,
    "cheek_brightness": 0.032,
    "upper_nasolabial_fold": 0.0042,
    "nasolabial_fold": 0.0041,
    "dimple": 0.0046,
    "purse_lines": 0.0099,
    "chin_crease": 0.0067,
    "chin_dimpling": 0.0035,
    "chin_brightness": 0.045,
}


@dataclass(frozen=True)
class Unit:
    signs: str  # the measures that grow with it, and with a minus those that shrink
    gain: float
    present_from: float | None
    neutral_quantile: float = 0.5  # of the recording: the person's own neutral face
    # A lasting frown or smile is no one's neutral, so these units also count from a common one.
    common_neutral: float | None = None

    def movement(self, measures: dict[str, np.ndarray]) -> np.ndarray:
        signed = [(sign.lstrip("-"), -1 if "-" in sign else 1) for sign in self.signs.split()]
        return np.sum([way * measures[name] / _SPREADS[name] for name, way in signed], axis=0)

    def excess(self, measures: dict[str, np.ndarray]) -> np.ndarray:
        moved = self.movement(measures)
        own = np.quantile(moved, self.neutral_quantile)
        return moved - (own if self.common_neutral is None else (own + self.common_neutral) / 2)


UNITS = {
    "AU01": Unit("brow_to_nostril inner_brow_height -forehead_brightness", 0.23, 0.5),
    "AU02": Unit("brow_to_nostril outer_brow_height -forehead_brightness", 0.18, None, 0.6),
    "AU04": Unit("brow_furrow brow_furrow_edges", 0.07, None, 0.25, 4.2),
    "AU05": Unit("eye_opening eye_to_cheek -lid_edges", 0.27, None, 0.7),
    "AU06": Unit("mouth_width nose_width nasolabial_fold", 0.16, 0.7, 0.25, 56.9),
    "AU07": Unit("-brow_to_nostril -cheek_brightness -eye_opening", 0.39, None, 0.25),
    "AU09": Unit("-brow_to_nostril nose_wrinkle -cheek_brightness", 0.098, None),
    "AU10": Unit("upper_nasolabial_fold lip_gap -nose_to_upper_lip", 0.17, 0.4, 0.25, -11.1),
    "AU12": Unit("nasolabial_fold mouth_width -eye_to_mouth_corner", 0.2, 0.4, 0.25, -13.1),
    "AU14": Unit("-eye_to_mouth_corner upper_nasolabial_fold dimple", 0.19, None, 0.25, -27.1),
    "AU17": Unit("-chin_brightness chin_dimpling chin_crease", 0.22, None, 0.25),
    "AU23": Unit("-nose_to_lower_lip purse_lines -lip_thickness", 0.17, None),
    "AU25": Unit("lip_gap", 0.48, 0.8, 0.1),
    "AU26": Unit("nose_to_lower_lip eye_to_mouth_corner lip_gap", 0.24, 1.1, 0.25),
    "AU45": Unit("-lid_gap", 0.64, 0.3),
}


def action_units(measures: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The `_r` and `_c` columns, from the measures in all tracked frames of one recording."""
    columns = {}
    for name, unit in UNITS.items():
        columns[f"{name}_r"] = intensity = np.clip(unit.excess(measures) * unit.gain, 0, 5)
        if unit.present_from is not None:
            columns[f"{name}_c"] = (intensity >= unit.present_from).astype(float)
    return columns
