"""Rotated square regions of a picture, and crops of them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from evimood.settings.corpora import Area

# Where ArcFace puts the eyes, nose tip and mouth corners in a crop of 112 pixels.
_ALIGNED = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)
_ALIGNED_LANDMARKS = [[33, 133], [362, 263], [4, 4], [61, 61], [291, 291]]
_SMALLEST_TILE_PIXELS = 300


@dataclass(frozen=True)
class Region:
    """Points are complex numbers, x + iy, in pixels from the picture's top left corner."""

    centre: complex
    side: complex  # along the region's top edge, so it holds both size and rotation

    def cut(
        self, picture: np.ndarray, pixels: int, border: int = cv2.BORDER_CONSTANT
    ) -> np.ndarray:
        # Sampling a large region straight down to size would alias.
        factor = min(4, max(1, int(abs(self.side) / pixels / 1.5 + 0.5)))
        size = pixels * factor
        step = self.side / size
        corner = self.centre - (self.side - step) * (0.5 + 0.5j) - (0.5 + 0.5j)
        matrix = np.array(
            [[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(picture, matrix, (size, size), flags=flags, borderMode=border)
        return cv2.resize(crop, (pixels, pixels), interpolation=cv2.INTER_AREA)

    def meets(self, other: Region) -> bool:
        """Whether the two are around one face."""
        return abs(self.centre - other.centre) < max(abs(self.side), abs(other.side)) / 4

    def is_within(self, picture: np.ndarray, area: Area) -> bool:
        left, top, right, bottom = area
        x, y = self.centre.real / picture.shape[1], self.centre.imag / picture.shape[0]
        return left <= x <= right and top <= y <= bottom

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """From (n, 3) in fractions of the region's side to (n, 3) in the picture's pixels."""
        placed = self.centre + (as_complex(points) - (0.5 + 0.5j)) * self.side
        return np.column_stack([placed.real, placed.imag, points[:, 2] * abs(self.side)])

    def to_crop(self, points: np.ndarray, pixels: int) -> np.ndarray:
        """From (n, 3) in the picture to (2, n): the columns and rows of a crop of this region."""
        placed = ((as_complex(points) - self.centre) / self.side + 0.5 + 0.5j) * pixels
        return np.clip([placed.real, placed.imag], 0, pixels - 1).astype(int)


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def region_around(points: np.ndarray, direction: complex, margin: float) -> Region:
    """The bounding square of these complex points, rotated to `direction`, times `margin`."""
    tilt = direction / abs(direction) if direction else 1
    unrotated = points / tilt
    low, high = (complex(edge(unrotated.real), edge(unrotated.imag)) for edge in (np.min, np.max))
    size = max((high - low).real, (high - low).imag, 1.0)
    return Region((low + high) / 2 * tilt, size * margin * tilt)


def search_squares(picture: np.ndarray, area: Area) -> list[Region]:
    """A square around the whole area, then ever smaller overlapping tiles for distant faces."""
    left, top, right, bottom = np.multiply(area, picture.shape[1::-1] * 2)
    longest = max(right - left, bottom - top)
    squares = [Region(complex(left + right, top + bottom) / 2, longest)]
    for side in (side for side in (longest / 2, longest / 4) if side >= _SMALLEST_TILE_PIXELS):
        xs, ys = (
            np.linspace(
                low + side / 2, high - side / 2, max(1, math.ceil((high - low) / side / 0.9))
            )
            for low, high in ((left, right), (top, bottom))
        )
        squares += [Region(complex(x, y), side) for x in xs for y in ys]
    return squares


def aligned_crop(picture: np.ndarray, mesh: np.ndarray, pixels: int = 112) -> np.ndarray:
    """The face as face-recognition models expect it, by the best similarity transform."""
    landmarks = as_complex(mesh[_ALIGNED_LANDMARKS].mean(axis=1))
    template = (_ALIGNED + (0.5 + 0.5j)) / 112 - (0.5 + 0.5j)
    centred = landmarks - landmarks.mean()
    side = np.vdot(centred, centred) / np.vdot(centred, template - template.mean())
    return Region(landmarks.mean() - template.mean() * side, side).cut(picture, pixels)
