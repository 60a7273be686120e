"""Following one face: detect it once, then place each frame's mesh where the last one was."""

from dataclasses import dataclass

import numpy as np

from evimood.extractors.face.models import FACE_MARGIN, FaceModels
from evimood.extractors.face.regions import Region, as_complex, region_around

_LEAST_CONFIDENCE = 0.5
_SETTLED_SHIFT = 0.1  # of the region's side


@dataclass(frozen=True)
class Face:
    mesh: np.ndarray
    confidence: float

    @property
    def region(self) -> Region:
        points = as_complex(self.mesh)
        return region_around(points, points[263] - points[33], FACE_MARGIN)


class Tracker:
    """Starts on the largest face. After losing it, takes the face nearest to where it was."""

    def __init__(self, models: FaceModels) -> None:
        self._models = models
        self._last: Region | None = None
        self._is_following = False

    def find(self, picture: np.ndarray) -> Face | None:
        face = self._fit(picture, self._last) if self._is_following and self._last else None
        if face is None:
            face = self._search(picture)
        self._is_following = face is not None
        if face:
            self._last = face.region
        return face

    def _search(self, picture: np.ndarray) -> Face | None:
        last = self._last
        regions = self._models.detect(picture)
        if not regions:
            return None
        best = min(regions, key=lambda r: abs(r.centre - last.centre) if last else -abs(r.side))
        rough = self._fit(picture, best)
        return rough and self._fit(picture, rough.region)

    def _fit(self, picture: np.ndarray, region: Region) -> Face | None:
        face = Face(*self._models.mesh(picture, region))
        if face.confidence >= _LEAST_CONFIDENCE and _shift(region, face.region) > _SETTLED_SHIFT:
            face = Face(*self._models.mesh(picture, face.region))  # the mesh is best when centred
        return face if face.confidence >= _LEAST_CONFIDENCE else None


def _shift(before: Region, after: Region) -> float:
    return max(abs(after.centre - before.centre), abs(after.side - before.side)) / abs(before.side)
