"""Choosing one person's rows of an OpenFace file.

OpenFace's `face_id` names a tracker, which can pass to another person or be replaced. So people are
told apart by where their heads are.
"""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from evimood.errors import DamagedInputError
from evimood.extractors.face.columns import DESCRIPTORS
from evimood.settings.corpora import WHOLE_PICTURE, Area

_SAME_PERSON_MM, _SAME_HEAD_MM = 200, 60
_DEPTH_WEIGHT = 0.25  # OpenFace guesses depth from the face's size, so it is noisy
_DEFAULT_DEPTH_MM = 600
_ABSENCE_SECONDS = 2.0  # time enough to sit down somewhere else
_MIN_REPORTED_SHARE = 0.1  # of the kept person's frames
# The file does not give the picture's size. This is OpenFace's guess at the focal length, as
# fractions of the width and height of a 16:9 picture. An error in it cannot move a head
# into the other half of the picture.
_FOCAL_LENGTH = np.array([0.684, 1.215])
_WITH_POSE = "Run OpenFace again with -pose"

Position = tuple[float, ...]


@dataclass
class _HeadTrack:
    """Where one person was last, and where they are on average."""

    last: Position
    mean_position: Position
    frames: int = 0

    def distance(self, position: Position) -> float:
        return min(math.dist(self.last, position), math.dist(self.mean_position, position))

    def add(self, position: Position) -> None:
        self.last, self.frames = position, self.frames + 1
        pairs = zip(self.mean_position, position, strict=True)
        self.mean_position = tuple(mean + (value - mean) / self.frames for mean, value in pairs)


def one_person(table: pd.DataFrame, area: Area) -> tuple[pd.DataFrame, str | None]:
    """A row for each frame, which is null where that person is not seen, and any warning."""
    key = "frame" if "frame" in table else "timestamp"
    table = table.sort_values(key, kind="stable", ignore_index=True)
    faces = table[table.success == 1]
    ids = faces.get("face_id", pd.Series(0, faces.index))
    if has_pose := has_positions(faces, area):
        people = _people_by_position(faces[_is_within(faces, area)], key, ids.nunique() == 1)
    elif area != WHOLE_PICTURE and ids.nunique() > 1:
        raise DamagedInputError(
            f"it has several faces, but not the head positions that face_region needs. {_WITH_POSE}"
        )
    else:
        people = ids
    frames_seen = people.groupby(people).size()
    others = faces.index.difference(people.index[people == _longest_seen(frames_seen)])
    table.loc[others, table.columns.intersection(DESCRIPTORS)] = np.nan
    table.loc[others, table.columns.intersection(["confidence", "success"])] = 0
    rows = table.sort_values([key, "success"], ascending=[True, False]).drop_duplicates(key)
    return rows, _warning(frames_seen, has_pose, area)


def has_positions(faces: pd.DataFrame, area: Area) -> bool:
    """Whether the rows say enough to tell people apart, and to tell who is within `area`."""
    _, top, _, bottom = area
    needed = ["pose_Tx"] if (top, bottom) == (0, 1) else ["pose_Tx", "pose_Ty"]
    return bool(faces.reindex(columns=needed).notna().any().all())


def moves_smoothly(faces: pd.DataFrame) -> bool:
    """Whether each row's head is near enough to that of the row before to be the same person's."""
    steps = np.linalg.norm(np.diff(_positions(faces), axis=0), axis=1)
    return bool((steps < _SAME_PERSON_MM).all())


def _longest_seen(frames_seen: pd.Series) -> object:
    return frames_seen.idxmax() if len(frames_seen) else None


def _warning(frames_seen: pd.Series, has_pose: bool, area: Area) -> str | None:
    if (frames_seen > _MIN_REPORTED_SHARE * frames_seen.max()).sum() > 1:
        if has_pose:
            return (
                "more than one person is seen, and the one tracked for longest was kept. "
                "Name a face_region to choose"
            )
        return (
            "there may be more than one person, and the face_id tracked for longest was kept. "
            f"{_WITH_POSE}, so that people can be followed by position"
        )
    if area != WHOLE_PICTURE and not has_pose:
        return f"its one face has no head position to check against face_region. {_WITH_POSE}"
    return None


def _positions(faces: pd.DataFrame) -> np.ndarray:
    """(n, 3) in millimetres. x and y are projected to one depth, as the picture shows them."""
    depths = _depths(faces)
    median_depth = np.median(depths) if len(depths) else _DEFAULT_DEPTH_MM
    return np.column_stack([_directions(faces) * median_depth, depths * _DEPTH_WEIGHT])


def _directions(faces: pd.DataFrame) -> np.ndarray:
    """(n, 2): the tangents of each head's angles from the camera's axis."""
    offsets = faces.reindex(columns=["pose_Tx", "pose_Ty"]).ffill().bfill().fillna(0)
    return offsets.to_numpy() / _depths(faces)[:, None]


def _depths(faces: pd.DataFrame) -> np.ndarray:
    depths = faces.reindex(columns=["pose_Tz"]).pose_Tz
    return depths.where(depths > 0).ffill().bfill().fillna(_DEFAULT_DEPTH_MM).to_numpy()


def _is_within(faces: pd.DataFrame, area: Area) -> np.ndarray:
    shares = np.clip(0.5 + _directions(faces) * _FOCAL_LENGTH, 0, 1)
    return ((shares >= area[:2]) & (shares <= area[2:])).all(axis=1)


def _people_by_position(faces: pd.DataFrame, key: str, has_one_id: bool) -> pd.Series:
    """A number for each row's person. A head that is tracked twice has only its first row."""
    if faces[key].is_unique and moves_smoothly(faces):
        return pd.Series(0, faces.index)
    positions = dict(zip(faces.index, map(tuple, _positions(faces).tolist()), strict=True))
    # With one tracker there is no sign of a second person, so whoever comes back is who left.
    reappearances = set(faces.index[(faces.timestamp.diff() > _ABSENCE_SECONDS) & has_one_id])
    tracks: list[_HeadTrack] = []
    people: dict[int, int] = {}
    for _, rows in groupby(faces.index, faces[key].to_dict().get):
        heads = _distinct_heads({row: positions[row] for row in rows})
        assigned = _nearest_tracks(heads, tracks)
        for row, position in heads.items():
            if row not in assigned:
                assigned[row] = (
                    next(reversed(people.values())) if row in reappearances else len(tracks)
                )
            if assigned[row] == len(tracks):
                tracks.append(_HeadTrack(position, position))
            tracks[assigned[row]].add(position)
        people |= assigned
    return pd.Series(people)


def _distinct_heads(heads: dict[int, Position]) -> dict[int, Position]:
    distinct: dict[int, Position] = {}
    for row, position in heads.items():
        if all(math.dist(position, other) > _SAME_HEAD_MM for other in distinct.values()):
            distinct[row] = position
    return distinct


def _nearest_tracks(heads: dict[int, Position], tracks: list[_HeadTrack]) -> dict[int, int]:
    """By row, the person whose head was nearest. No two rows get the same person."""
    pairs = [
        (track.distance(position), row, person)
        for row, position in heads.items()
        for person, track in enumerate(tracks)
    ]
    assigned: dict[int, int] = {}
    for distance, row, person in sorted(pairs):
        if distance < _SAME_PERSON_MM and row not in assigned and person not in assigned.values():
            assigned[row] = person
    return assigned
