"""MediaPipe's face detector, mesh and iris models, run directly on LiteRT."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from evimood.extractors.face.regions import Region, as_complex, region_around

FACE_MARGIN = 1.5
_MIN_DETECTION_LOGIT = 0.0
_EYE_MARGIN = 2.3


class _Model:
    def __init__(self, path: Path) -> None:
        with _suppressed_stderr():
            self._interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
            self._interpreter.allocate_tensors()
        (self._input,) = self._interpreter.get_input_details()
        self._outputs = self._interpreter.get_output_details()
        self.pixels = int(self._input["shape"][1])

    def __call__(self, crop: np.ndarray, black_level: float) -> list[np.ndarray]:
        """Outputs for an RGB crop, which is scaled to run from `black_level` to 1."""
        scaled = crop[None].astype(np.float32) * ((1 - black_level) / 255) + black_level
        self._interpreter.set_tensor(self._input["index"], scaled)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output["index"])[0] for output in self._outputs]


class FaceModels:
    def __init__(self, folder: Path) -> None:
        self._detectors = [
            (_Model(folder / "face_detection_full_range_sparse.tflite"), _anchors((48, 1))),
            (_Model(folder / "face_detection_short_range.tflite"), _anchors((16, 2), (8, 6))),
        ]
        self._mesh = _Model(folder / "face_landmark.tflite")
        self._iris = _Model(folder / "iris_landmark.tflite")

    def detect(self, picture: np.ndarray, square: Region, is_tile: bool = False) -> list[Region]:
        """A region around each face. The second detector is for faces that fill the square."""
        for model, anchors in self._detectors[: 1 if is_tile else 2]:
            boxes, logits = model(square.cut(picture, model.pixels), black_level=-1)
            if faces := _distinct_faces(square, boxes / model.pixels, logits[:, 0], anchors):
                return faces
        return []

    def mesh(self, picture: np.ndarray, region: Region) -> tuple[np.ndarray, float]:
        """468 landmarks (x, y, depth) in pixels, and the probability that they are on a face."""
        points, logit = self._mesh(region.cut(picture, self._mesh.pixels), black_level=0)
        confidence = 0.5 + 0.5 * np.tanh(logit.item() / 2)
        return region.to_picture(points.reshape(-1, 3) / self._mesh.pixels), float(confidence)

    def eyes(self, picture: np.ndarray, mesh: np.ndarray) -> np.ndarray:
        """(2, 17, 3): for each eye, from the picture's left, 16 lid points and then the pupil."""
        eyes = []
        for corners, is_mirrored in ([33, 133], False), ([362, 263], True):
            left, right = as_complex(mesh[corners])
            region = Region((left + right) / 2, (right - left) * _EYE_MARGIN)
            crop = region.cut(picture, self._iris.pixels)
            lids, iris = self._iris(crop[:, ::-1] if is_mirrored else crop, black_level=0)
            points = np.vstack([lids.reshape(-1, 3)[:16], iris[:3]]) / self._iris.pixels
            if is_mirrored:
                points[:, 0] = 1 - points[:, 0]
            eyes.append(region.to_picture(points))
        return np.stack(eyes)


@cache
def load_models(folder: Path) -> FaceModels:
    return FaceModels(folder)


def _anchors(*grids: tuple[int, int]) -> np.ndarray:
    """The centre of each of a detector's outputs, for grids of (cells a side, outputs a cell)."""
    centres = []
    for cells, repeats in grids:
        ticks = (np.arange(cells) + 0.5) / cells
        centres.append(np.repeat((ticks[None] + 1j * ticks[:, None]).ravel(), repeats))
    return np.concatenate(centres)


def _distinct_faces(
    searched: Region, boxes: np.ndarray, logits: np.ndarray, anchors: np.ndarray
) -> list[Region]:
    faces: list[Region] = []
    for best in np.argsort(-logits)[: np.count_nonzero(logits > _MIN_DETECTION_LOGIT)]:
        offset, size, left_eye, right_eye = as_complex(boxes[best, :8].reshape(4, 2))
        centre = searched.centre + (anchors[best] + offset - (0.5 + 0.5j)) * searched.side
        if all(abs(centre - face.centre) > abs(face.side) / 3 for face in faces):
            half = max(size.real, size.imag) * searched.side / 2 * np.sign(right_eye - left_eye)
            faces.append(region_around(centre + np.array([-half, half]), half, FACE_MARGIN))
    return faces


@contextmanager
def _suppressed_stderr() -> Iterator[None]:
    """LiteRT announces its CPU delegate on standard error, and has no switch for that."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("wb") as null_device:
        os.dup2(null_device.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
