"""The rows of `face` for one video."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from evimood.extractors.base import Rows
from evimood.extractors.face.action_units import action_units
from evimood.extractors.face.columns import DESCRIPTORS, GAZE, POSE, SCHEMA
from evimood.extractors.face.covers import Cover
from evimood.extractors.face.measures import distances, textures
from evimood.extractors.face.models import load_models
from evimood.extractors.face.people import NOBODY, Person
from evimood.extractors.face.pose import MAX_HEAD_ANGLE, pose_and_gaze
from evimood.extractors.face.tracking import Face, Tracker
from evimood.runtime.weights import FACE_MODELS
from evimood.runtime.worker import Context

_MESHES_HELD = 512
# By the parts of the face that must be in sight, how the names of their columns start.
_SEEN_ON = {
    ("eyes",): ("gaze", "AU01", "AU02", "AU04", "AU05", "AU07", "AU45"),
    ("mouth",): ("AU10", "AU12", "AU14", "AU17", "AU23", "AU25", "AU26"),
    ("eyes", "mouth"): ("AU06", "AU09"),
}


class FaceObserver:
    """Action units need the whole recording, so each frame is kept as a few dozen numbers."""

    schema = SCHEMA

    def __init__(self, context: Context) -> None:
        self._models = load_models(context.weights / FACE_MODELS.folder)

    def start(self) -> None:
        self._times: list[float] = []
        self._people: list[Person] = []
        self._held: list[tuple[np.ndarray, np.ndarray, tuple[int, ...], dict[str, float]]] = []
        self._measures: dict[str, list[np.ndarray]] = defaultdict(list)

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None:
        self._times.append(time)
        self._people.append(face.person if face else NOBODY)
        if face:
            eyes = self._models.eyes(picture, face.mesh)
            numbers = textures(picture, face) | {"confidence": face.confidence}
            self._held.append((face.mesh, eyes, picture.shape[1::-1], numbers))
        if len(self._held) == _MESHES_HELD:
            self._measure_held()

    def rows(self, tracker: Tracker) -> Rows:
        self._measure_held()
        success = np.array([tracker.is_main(person) for person in self._people], bool)
        is_kept = success[np.array([person is not NOBODY for person in self._people], bool)]
        measures = {name: np.concatenate(parts)[is_kept] for name, parts in self._measures.items()}
        columns = {name: np.full(len(success), np.nan) for name in DESCRIPTORS}
        columns["confidence"] = np.zeros(len(success))
        if success.any():
            for name in (*POSE, "confidence"):
                columns[name][success] = measures[name]
            times = np.array(self._times)[success]
            for name, is_seen, values in _expressions(measures, times, tracker.covers):
                columns[name][np.flatnonzero(success)[is_seen]] = values
        return {"time": self._times, "success": success.astype(np.int8), **columns}

    def close(self) -> None:
        self._held = []

    def _measure_held(self) -> None:
        if not self._held:
            return
        meshes, eyes, sizes, numbers = map(np.array, zip(*self._held, strict=True))
        measured = {name: np.array([frame[name] for frame in numbers]) for name in numbers[0]}
        measured |= pose_and_gaze(meshes, eyes, sizes) | distances(meshes, eyes)
        for name, values in measured.items():
            self._measures[name].append(values)
        self._held = []


def _expressions(
    measures: dict[str, np.ndarray], times: np.ndarray, covers: dict[str, Cover]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each column of gaze and action units, the frames that show it, and its values in those."""
    for parts, prefixes in _SEEN_ON.items():
        is_seen = measures["turn"] < MAX_HEAD_ANGLE
        for part in covers.keys() & parts:
            is_seen &= ~covers[part].at(times)
        if is_seen.any():
            seen = {name: values[is_seen] for name, values in measures.items()}
            for name, values in ({name: seen[name] for name in GAZE} | action_units(seen)).items():
                if name.startswith(prefixes):
                    yield name, is_seen, values
