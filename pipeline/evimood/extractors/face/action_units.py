"""Action units on OpenFace's scale of 0 to 5.

Each is an equally weighted sum of up to three cues that the Facial Action Coding System gives for
it. A column that does not follow OpenFace well enough is left out here, and is null in the output.
docs/face.md says how the constants were set.
"""

from dataclasses import dataclass

import numpy as np

# Each measure's typical standard deviation within a recording, which puts them on one scale.
_STANDARD_DEVIATIONS = {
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
class ActionUnit:
    cues: str  # the measures that grow with the unit; a minus marks one that shrinks
    gain: float
    presence_threshold: float | None
    neutral_quantile: float = 0.5  # of the recording, taken as this person's neutral face
    # Someone may frown or smile throughout. So for such units, the neutral level is halfway
    # between the person's and this one.
    population_neutral: float | None = None

    def activation(self, measures: dict[str, np.ndarray]) -> np.ndarray:
        signed = [(cue.lstrip("-"), -1 if "-" in cue else 1) for cue in self.cues.split()]
        terms = [sign * measures[name] / _STANDARD_DEVIATIONS[name] for name, sign in signed]
        return np.sum(terms, axis=0)

    def above_neutral(self, measures: dict[str, np.ndarray]) -> np.ndarray:
        activation = self.activation(measures)
        neutral = np.quantile(activation, self.neutral_quantile)
        if self.population_neutral is not None:
            neutral = (neutral + self.population_neutral) / 2
        return activation - neutral


UNITS = {
    "AU01": ActionUnit("brow_to_nostril inner_brow_height -forehead_brightness", 0.23, 0.5),
    "AU02": ActionUnit("brow_to_nostril outer_brow_height -forehead_brightness", 0.18, None, 0.6),
    "AU04": ActionUnit("brow_furrow brow_furrow_edges", 0.07, None, 0.25, 4.2),
    "AU05": ActionUnit("eye_opening eye_to_cheek -lid_edges", 0.27, None, 0.7),
    "AU06": ActionUnit("mouth_width nose_width nasolabial_fold", 0.16, 0.7, 0.25, 56.9),
    "AU07": ActionUnit("-brow_to_nostril -cheek_brightness -eye_opening", 0.39, None, 0.25),
    "AU09": ActionUnit("-brow_to_nostril nose_wrinkle -cheek_brightness", 0.098, None),
    "AU10": ActionUnit("upper_nasolabial_fold lip_gap -nose_to_upper_lip", 0.17, 0.4, 0.25, -11.1),
    "AU12": ActionUnit("nasolabial_fold mouth_width -eye_to_mouth_corner", 0.2, 0.4, 0.25, -13.1),
    "AU14": ActionUnit(
        "-eye_to_mouth_corner upper_nasolabial_fold dimple", 0.19, None, 0.25, -27.1
    ),
    "AU17": ActionUnit("-chin_brightness chin_dimpling chin_crease", 0.22, None, 0.25),
    "AU23": ActionUnit("-nose_to_lower_lip purse_lines -lip_thickness", 0.17, None),
    "AU25": ActionUnit("lip_gap", 0.48, 0.8, 0.1),
    "AU26": ActionUnit("nose_to_lower_lip eye_to_mouth_corner lip_gap", 0.24, 1.1, 0.25),
    "AU45": ActionUnit("-lid_gap", 0.64, 0.3),
}


def action_units(measures: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The `_r` and `_c` columns, from the measures in all tracked frames of one recording."""
    columns = {}
    for name, unit in UNITS.items():
        columns[f"{name}_r"] = intensity = np.clip(unit.above_neutral(measures) * unit.gain, 0, 5)
        if unit.presence_threshold is not None:
            columns[f"{name}_c"] = (intensity >= unit.presence_threshold).astype(float)
    return columns
