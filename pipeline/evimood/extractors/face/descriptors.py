"""Collecting one recording's tracked frames into the rows of `face`."""

from collections import defaultdict

import numpy as np

from evimood.extractors.face.action_units import action_units, facial_distances
from evimood.extractors.face.columns import DESCRIPTORS, GAZE, POSE
from evimood.extractors.face.pose import pose_and_gaze
from evimood.extractors.face.tracking import Face

_MESHES_HELD = 512


class Describer:
    """Action units need the whole recording, so each frame is kept as a few dozen numbers."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._confidences: list[float] = []
        self._held: list[tuple[np.ndarray, np.ndarray, tuple[int, int]]] = []
        self._measures: dict[str, list[np.ndarray]] = defaultdict(list)

    def add_missing(self, time: float) -> None:
        self._times.append(time)
        self._confidences.append(0.0)

    def add(self, time: float, face: Face, eyes: np.ndarray, picture: np.ndarray) -> None:
        self._times.append(time)
        self._confidences.append(face.confidence)
        self._held.append((face.mesh, eyes, (picture.shape[1], picture.shape[0])))
        if len(self._held) == _MESHES_HELD:
            self._measure_held()

    def columns(self) -> dict[str, np.ndarray]:
        self._measure_held()
        measures = {name: np.concatenate(parts) for name, parts in self._measures.items()}
        confidence = np.array(self._confidences)
        success = confidence > 0
        columns = {name: np.full(len(success), np.nan) for name in DESCRIPTORS}
        if success.any():
            found = {name: measures[name] for name in (*POSE, *GAZE)} | action_units(measures)
            for name, values in found.items():
                columns[name][success] = values
        flags = {"confidence": confidence, "success": success.astype(np.int8)}
        return {"time": np.array(self._times), **flags, **columns}

    def _measure_held(self) -> None:
        if not self._held:
            return
        meshes, eyes, sizes = map(np.array, zip(*self._held, strict=True))
        measured = pose_and_gaze(meshes, eyes, sizes) | facial_distances(meshes, eyes)
        for name, values in measured.items():
            self._measures[name].append(values)
        self._held = []
