"""Whether a face has changed, apart from what moving the camera or the light would do.

docs/face.md says how the constants were set.
"""

from enum import Enum, auto

import cv2
import numpy as np

from evimood.extractors.face.regions import Region

_PIXELS, _MARGIN = 64, 8  # of the crop, and of the border that leaves room to align it
_FACE = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
_Y, _X = np.indices((_PIXELS - 2 * _MARGIN,) * 2) - (_PIXELS / 2 - _MARGIN - 0.5)
_RADIUS = np.hypot(_Y / 23, _X / 20)
_OVAL = _RADIUS < 1  # what goes on beside or behind a photo must not count
_FEATURES, _OUTLINE = _RADIUS < 0.8, _OVAL & (_RADIUS > 0.88)
_SURROUNDINGS = ~np.pad(np.ones((32, 32), bool), 16)  # of a crop that is twice as wide
_MAX_ITERATIONS, _CONVERGED_PIXELS = 12, 0.01

# Differences are in standard deviations of the face's brightness.
_MAX_SAME_DIFFERENCE = 0.3
_MIN_NOISE = 0.08
_FEATURES_OVER_NOISE = 2.5
_MIN_SWAY, _MESH_JITTER = 0.002, 0.04  # of the region's side
_MIN_STATIC_SHARE = 0.66  # of the surroundings; noise alone gives a half


class Change(Enum):
    NONE = auto()
    POSITION = auto()  # and nothing else, as when the camera moves
    LIVE = auto()  # a blink or a sway, which a photo cannot show
    OTHER = auto()  # a turn of the head, or else something that passes in front

    @property
    def keeps_look(self) -> bool:
        return self in {Change.NONE, Change.POSITION}


class Look:
    """A reference image of a face, which later frames are compared with."""

    def __init__(self, picture: np.ndarray, region: Region) -> None:
        self.region = region
        self._face = _grey_crop(picture, region)[_FACE]
        self._aligner = _Aligner(self._face)
        self._surroundings = self._surroundings_in(picture, 0)

    def change(self, picture: np.ndarray, region: Region, leniency: float = 1) -> Change:
        """How the face that is now near `region` differs from this reference."""
        differences, shift = self._compare(picture, region)
        # Whatever passes in front of a photo has to cross the face's outline.
        noise = max(differences[_OUTLINE].max(), 4 * differences[_OVAL].mean(), _MIN_NOISE)
        if differences[_FEATURES].max() > _FEATURES_OVER_NOISE * noise:
            return Change.LIVE
        if differences.max() > leniency * _MAX_SAME_DIFFERENCE:
            return Change.OTHER
        if abs(shift) < _MIN_SWAY * abs(self.region.side):
            return Change.NONE
        return Change.LIVE if self._has_swayed(picture, shift) else Change.POSITION

    def _compare(self, picture: np.ndarray, region: Region) -> tuple[np.ndarray, complex]:
        """How much each pixel differs once the two faces are aligned, and how far it has moved."""
        if abs(region.centre - self.region.centre) < _MESH_JITTER * abs(region.side):
            region = self.region  # cropped the same way, an unchanged picture gives the same pixels
        aligned, offset = self._aligner.align(_grey_crop(picture, region))
        shift = region.centre + offset / _PIXELS * region.side - self.region.centre
        return _differences(aligned, self._face, _OVAL), shift

    def _has_swayed(self, picture: np.ndarray, shift: complex) -> bool:
        """Whether the face moved against its background. A moving camera shifts both together."""
        if_stayed, if_followed = (
            _differences(self._surroundings_in(picture, by), self._surroundings, _SURROUNDINGS)
            for by in (0, shift)
        )
        return bool(np.mean((if_stayed < if_followed)[_SURROUNDINGS]) > _MIN_STATIC_SHARE)

    def _surroundings_in(self, picture: np.ndarray, shift: complex) -> np.ndarray:
        return _grey_crop(picture, Region(self.region.centre + shift, 2 * self.region.side))


class _Aligner:
    """Inverse compositional Lucas-Kanade, for an affine warp and a change of light.

    OpenCV's findTransformECC is too imprecise when it is given a mask.
    """

    def __init__(self, face: np.ndarray) -> None:
        self._face = _standardised(face, _OVAL)
        gradient_y, gradient_x = (gradient[_OVAL] for gradient in np.gradient(self._face))
        coordinates = np.column_stack([_X[_OVAL], _Y[_OVAL], np.ones(_OVAL.sum())])
        warp_terms = [gradient_x[:, None] * coordinates, gradient_y[:, None] * coordinates]
        jacobian = [*warp_terms, coordinates, self._face[_OVAL]]  # the last two model the light
        self._solver = np.linalg.pinv(np.column_stack(jacobian))[:6]

    def align(self, crop: np.ndarray) -> tuple[np.ndarray, complex]:
        """The crop's face warped onto this one, and its offset from the crop's centre in pixels."""
        warp = np.eye(3)  # from the face to the crop, each about its centre
        for _ in range(_MAX_ITERATIONS):
            matrix = (_translation((_PIXELS - 1) / 2) @ warp @ _translation(_X.min()))[:2]
            flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            aligned = cv2.warpAffine(crop, matrix, _OVAL.shape, flags=flags, borderMode=border)
            step = self._solver @ (_standardised(aligned, _OVAL) - self._face)[_OVAL]
            warp = warp @ np.linalg.pinv(np.eye(3) + np.append(step, [0, 0, 0]).reshape(3, 3))
            if np.abs(step.reshape(2, 3) * [20, 20, 1]).max() < _CONVERGED_PIXELS:
                break
        return aligned, complex(*warp[:2, 2])


def _translation(pixels: float) -> np.ndarray:
    return np.array([[1, 0, pixels], [0, 1, pixels], [0, 0, 1]])


def _grey_crop(picture: np.ndarray, region: Region) -> np.ndarray:
    # A black edge would stay where it is while the camera moves.
    crop = region.cut(picture, _PIXELS, cv2.BORDER_REPLICATE)
    grey = cv2.cvtColor(crop.astype(np.float32), cv2.COLOR_RGB2GRAY)
    return cv2.GaussianBlur(grey, (0, 0), 0.8)


def _differences(first: np.ndarray, second: np.ndarray, mask: np.ndarray) -> np.ndarray:
    residual = (_standardised(first, mask) - _standardised(second, mask)) * mask
    # Noise is finer than an eyelid, and a change of light is broader.
    fine, broad = (cv2.GaussianBlur(residual, (0, 0), sigma) for sigma in (1.0, 6.0))
    return np.abs(fine - broad) * mask


def _standardised(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return (pixels - pixels[mask].mean()) / max(float(pixels[mask].std()), 1.0)
