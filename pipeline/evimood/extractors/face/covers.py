"""Detecting occlusion by a mask or sunglasses, under which the mesh invents a mouth or eyes.

Colours are logarithms, and are compared within the face, so exposure and skin tone cancel.
docs/face.md says how the constants were set.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from evimood.extractors.face.pose import MAX_HEAD_ANGLE, head_frame
from evimood.extractors.face.regions import Region

COVERS = {"mouth": "a mask", "eyes": "sunglasses"}

_PIXELS = 96
_FOREHEAD = [9, 8, 168, 6, 107, 336, 151, 108, 337]
_CHEEKS_AND_NOSE = [4, 5, 1, 50, 280, 205, 425, 36, 266]
_LIPS = [
    *(0, 11, 12, 13, 14, 15, 16, 17, 37, 267, 84, 314, 72, 302, 85, 315, 82, 312),
    *(87, 317, 38, 268, 86, 316, 81, 311, 178, 402, 80, 310, 88, 318, 39, 269, 181, 405),
]
_AROUND_LIPS = [164, 167, 393, 165, 391, 92, 322, 18, 200, 83, 313, 182, 406, 186, 410]
_EYE_SOCKETS = [
    *(33, 133, 159, 145, 362, 263, 386, 374, 23, 253, 22, 252, 24),
    *(254, 230, 450, 229, 449, 231, 451, 27, 257, 28, 258, 29, 259),
]
_MIN_LIP_REDNESS = -0.05  # relative to the skin
_MIN_CONTRAST = 0.22
_MAX_EYE_DARKNESS = 0.72  # relative to the cheeks

_HALF_WINDOW_SECONDS = 5.0
_MIN_WINDOW_SHARE = 0.4  # of the checks, since a reflection can make a dark lens look clear
_MIN_RECORDING_SHARE = 0.1


def cover_scores(picture: np.ndarray, mesh: np.ndarray, region: Region) -> dict[str, float] | None:
    """Above 0 for each part that looks covered. None if the face is turned too far to tell."""
    if head_frame(mesh[None])[0][0, 2, 2] < np.cos(MAX_HEAD_ANGLE):
        return None
    crop = cv2.GaussianBlur(region.cut(picture, _PIXELS).astype(np.float32), (0, 0), 0.8)
    x, y = region.to_crop(mesh, _PIXELS)
    colours = np.log(crop[y, x] + 10)
    redness, brightness, green = colours[:, 0] - colours[:, 1], colours.mean(axis=1), colours[:, 1]
    # A fringe can hide the forehead, and make-up can colour the lids.
    skin_redness = min(np.median(redness[_FOREHEAD]), np.median(redness[_EYE_SOCKETS]))
    lip_redness = np.quantile(redness[_LIPS], 0.75) - skin_redness
    eye_darkness = np.median(brightness[_CHEEKS_AND_NOSE]) - np.median(brightness[_EYE_SOCKETS])
    return {
        "mouth": max(_MIN_LIP_REDNESS - lip_redness, _flatness(green[_LIPS + _AROUND_LIPS])),
        "eyes": max(eye_darkness - _MAX_EYE_DARKNESS, _flatness(green[_EYE_SOCKETS])),
    }


def _flatness(values: np.ndarray) -> float:
    return _MIN_CONTRAST - float(np.ptp(np.quantile(values, [0.03, 0.97])))


@dataclass(frozen=True)
class Cover:
    """When one part of one person's face is covered."""

    times: np.ndarray  # of the checks
    is_covered: np.ndarray

    @property
    def share(self) -> float:
        return float(self.is_covered.mean())

    def at(self, times: np.ndarray) -> np.ndarray:
        """Whether it is covered at each time, according to the nearest check."""
        return np.interp(times, self.times, self.is_covered) >= 0.5


def lasting_covers(checks: dict[float, dict[str, float]]) -> dict[str, Cover]:
    """By part, from the `cover_scores` at each time. A passing hand or shadow is ignored."""
    times = np.array(sorted(checks))
    first = np.searchsorted(times, times - _HALF_WINDOW_SECONDS)
    last = np.searchsorted(times, times + _HALF_WINDOW_SECONDS, side="right")
    covers = {}
    for part in COVERS if checks else ():
        counts = np.cumsum([0, *(checks[time][part] > 0 for time in times)])
        is_covered = counts[last] - counts[first] >= _MIN_WINDOW_SHARE * (last - first)
        covers[part] = Cover(times, is_covered)
    return {part: cover for part, cover in covers.items() if cover.share >= _MIN_RECORDING_SHARE}
