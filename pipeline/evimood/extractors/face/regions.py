"""Tilted squares of a picture, and cutting them out."""

from dataclasses import dataclass

import cv2
import numpy as np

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
ALIGNED_PIXELS = 112


@dataclass(frozen=True)
class Region:
    """Points are complex numbers, x + iy, in pixels from the picture's top left corner."""

    centre: complex
    side: complex  # along the region's top edge, so it holds both size and tilt

    def cut(self, picture: np.ndarray, pixels: int) -> np.ndarray:
        # Sampling a large region straight down to size would alias.
        factor = min(4, max(1, int(abs(self.side) / pixels / 1.5 + 0.5)))
        size = pixels * factor
        step = self.side / size
        corner = self.centre - (self.side - step) * (0.5 + 0.5j) - (0.5 + 0.5j)
        matrix = np.array(
            [[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(picture, matrix, (size, size), flags=flags)
        return cv2.resize(crop, (pixels, pixels), interpolation=cv2.INTER_AREA)

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """From (n, 3) in shares of the region's side to (n, 3) in the picture's pixels."""
        placed = self.centre + (as_complex(points) - (0.5 + 0.5j)) * self.side
        return np.column_stack([placed.real, placed.imag, points[:, 2] * abs(self.side)])


def as_complex(points: np.ndarray) -> np.ndarray:
    return points[..., 0] + 1j * points[..., 1]


def region_around(points: np.ndarray, direction: complex, margin: float) -> Region:
    """The square that holds these complex points, tilted to `direction` and widened."""
    tilt = direction / abs(direction) if direction else 1
    level = points / tilt
    low, high = (complex(edge(level.real), edge(level.imag)) for edge in (np.min, np.max))
    size = max((high - low).real, (high - low).imag, 1.0)
    return Region((low + high) / 2 * tilt, size * margin * tilt)


def aligned_crop(picture: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    """The face as face-recognition models expect it, by the best similarity transform."""
    found = as_complex(mesh[_ALIGNED_LANDMARKS].mean(axis=1))
    template = (_ALIGNED + (0.5 + 0.5j)) / ALIGNED_PIXELS - (0.5 + 0.5j)
    spread = found - found.mean()
    side = np.vdot(spread, spread) / np.vdot(spread, template - template.mean())
    return Region(found.mean() - template.mean() * side, side).cut(picture, ALIGNED_PIXELS)
