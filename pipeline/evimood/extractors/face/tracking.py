"""Following one person's face through a video.

Each frame's mesh is placed where the last one was. The detector runs after a cut or a loss, and
now and then to see who else is there. Which person the video is about is known only at its end,
and so is whether a face was a photo.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evimood.extractors import reasons
from evimood.extractors.face.covers import COVERS, Cover, cover_scores, lasting_covers
from evimood.extractors.face.models import FACE_MARGIN, FaceModels
from evimood.extractors.face.people import NOBODY, People, Person, signature
from evimood.extractors.face.photos import Photo, PhotoFinder
from evimood.extractors.face.regions import Region, as_complex, region_around, search_squares
from evimood.settings.corpora import WHOLE_PICTURE, Area

_LEAST_CONFIDENCE = 0.5
_SETTLED_SHIFT = 0.1  # of the region's side
_UNBROKEN_CORRELATION = 0.88  # between frames; below it there was a cut or a jerk
_LEARN_SECONDS, _SURVEY_SECONDS, _CLOSE_LOOK_SECONDS = 0.5, 2.0, 1.0
_FIRST_FRAME_SECONDS = 0.05
_MOST_FACES = 6
_LEAD_TO_SWITCH = 1.3  # so that two equal faces do not take turns
_NOTICED_SHARE = 0.1  # of the main person's prominence


@dataclass(frozen=True)
class Face:
    mesh: np.ndarray
    confidence: float
    region: Region
    person: Person = NOBODY


class Tracker:
    def __init__(
        self, models: FaceModels, area: Area = WHOLE_PICTURE, photos: Sequence[Photo] = ()
    ) -> None:
        """`photos` are ignored, as are faces whose centre is outside `area`."""
        self._models, self._area, self._photos = models, area, photos
        self.photo_finder = PhotoFinder()
        self._cover_checks: list[tuple[float, Person, dict[str, float]]] = []
        self._people = People()
        self._frames: Counter[Person] = Counter()
        self._face: Face | None = None  # in the last frame
        self._last_seen: Face | None = None
        self._thumbnail = np.zeros(0)
        self._bystanders: list[Face] = []  # as of the last search
        self._leader = NOBODY
        self._time = -_FIRST_FRAME_SECONDS
        self._due = {"learn": 0.0, "survey": 0.0, "close look": 0.0}

    def find(self, time: float, picture: np.ndarray) -> Face | None:
        face = followed = self._follow(time, picture)
        if face is None or time >= self._due["survey"]:
            face = self._search(time, picture, face)
        if face:
            self.photo_finder.add(time, time - self._time, picture, face.region, face is followed)
            if self._is_due("learn", time, _LEARN_SECONDS):
                person = self._people.learn(face.person, signature(picture, face.region))
                face = replace(face, person=person)
                if scores := cover_scores(picture, face.mesh, face.region):
                    self._cover_checks.append((time, person, scores))
            self._credit([face, *self._bystanders], time - self._time)
            self._frames[face.person] += 1
            self._thumbnail, self._last_seen = _thumbnail(picture, face.region), face
        self._face, self._time = face, time
        return face

    @cached_property
    def main(self) -> Person | None:
        """The person who is the largest face for longest. Ask only at the video's end."""
        leader = self._leader.root
        passed_over = {person.root for person in leader.seen_beside}
        candidates = [person for person in self._people.known if person not in passed_over]
        return max(candidates, key=lambda person: person.prominence, default=None)

    @cached_property
    def covers(self) -> dict[str, Cover]:
        """The covered parts of the main person's face. Ask only at the video's end."""
        checks = self._cover_checks
        return lasting_covers({time: scores for time, who, scores in checks if self.is_main(who)})

    def is_main(self, person: Person) -> bool:
        return person.root is self.main

    def main_frames(self) -> int:
        return sum(count for person, count in self._frames.items() if self.is_main(person))

    def warning(self) -> str | None:
        """What to know before trusting the rows: other people, photos and covered parts."""
        if self.main is None:
            return reasons.ONLY_A_PHOTO() if self._photos else None
        least = _NOTICED_SHARE * self.main.prominence
        warnings = [
            reasons.COVERED_FACE(part=part, share=cover.share, cover=COVERS[part])
            for part, cover in self.covers.items()
        ]
        if self._photos:
            warnings.append(reasons.PHOTO_LEFT_OUT())
        if any(other is not self.main and other.prominence > least for other in self._people.known):
            warnings.append(
                "more than one person is seen, and the largest face for the longest time was kept. "
                "Check with `evimood preview`, or name a face_region"
            )
        return "; ".join(warnings) or None

    @classmethod
    def faces_in(cls, picture: np.ndarray, models: FaceModels, area: Area) -> list[Face]:
        """Every face that a search of this one picture finds."""
        return cls(models, area)._other_faces(0, picture, None)

    def _credit(self, faces: list[Face], seconds: float) -> None:
        """Size counts only between faces seen together: in a call, each has their own camera."""
        largest = max(abs(face.region.side) for face in faces)
        for face in faces:
            face.person.root.prominence += seconds * abs(face.region.side) / largest

    def _follow(self, time: float, picture: np.ndarray) -> Face | None:
        last = self._face
        if (
            last is None
            or _thumbnail(picture, last.region) @ self._thumbnail < _UNBROKEN_CORRELATION
        ):
            return None
        face = self._fit(picture, last.region)
        if face is None or self._is_photo(time, picture, face.region):
            return None
        return replace(face, person=last.person)

    def _search(self, time: float, picture: np.ndarray, followed: Face | None) -> Face | None:
        """The most prominent person's face, of all that are in the picture."""
        faces = self._other_faces(time, picture, followed)
        views = [signature(picture, face.region) for face in faces]
        people = self._people.identify(views, beside=followed.person if followed else None)
        faces = [replace(face, person=person) for face, person in zip(faces, people, strict=True)]
        faces += [followed] if followed else []
        if not faces:
            return None

        def rank(face: Face) -> tuple[float, float]:
            lead = _LEAD_TO_SWITCH if face.person is self._leader.root else 1
            return face.person.prominence * lead, abs(face.region.side)

        best, *self._bystanders = sorted(faces, key=rank, reverse=True)
        if best.person.prominence >= self._leader.root.prominence * _LEAD_TO_SWITCH:
            self._leader = best.person
        is_waiting = best.person is not self._leader.root  # for the leader to come back
        self._due["survey"] = time + (_LEARN_SECONDS if is_waiting else _SURVEY_SECONDS)
        return best

    def _other_faces(self, time: float, picture: np.ndarray, followed: Face | None) -> list[Face]:
        whole, *tiles = search_squares(picture, self._area)
        faces = [followed] if followed else []
        self._add_faces(faces, time, picture, self._models.detect(picture, whole))
        if self._last_seen and not any(face.region.meets(self._last_seen.region) for face in faces):
            # The detector misses a small face, and one that has turned far aside.
            last = self._last_seen.region
            near = self._models.detect(picture, Region(last.centre, 3 * abs(last.side)))
            self._add_faces(faces, time, picture, near or ([last] if self._face else []))
        if not faces and self._is_due("close look", time, _CLOSE_LOOK_SECONDS):
            for tile in tiles:
                self._add_faces(
                    faces, time, picture, self._models.detect(picture, tile, is_tile=True)
                )
        return faces[1:] if followed else faces

    def _add_faces(
        self, faces: list[Face], time: float, picture: np.ndarray, regions: list[Region]
    ) -> None:
        def is_new(region: Region) -> bool:
            is_taken = any(region.meets(face.region) for face in faces)
            return not is_taken and not any(photo.was_at(time, region) for photo in self._photos)

        for region in sorted(regions, key=lambda region: -abs(region.side))[:_MOST_FACES]:
            rough = self._fit(picture, region) if is_new(region) else None
            face = rough and self._fit(picture, rough.region)
            if face and is_new(face.region) and not self._is_photo(time, picture, face.region):
                faces.append(face)

    def _is_photo(self, time: float, picture: np.ndarray, region: Region) -> bool:
        return any(
            photo.was_at(time, region) or photo.resembles(picture, region) for photo in self._photos
        )

    def _fit(self, picture: np.ndarray, region: Region) -> Face | None:
        for _ in range(2):  # the mesh is best when its crop is centred on the face
            mesh, confidence = self._models.mesh(picture, region)
            points = as_complex(mesh)
            before, region = region, region_around(points, points[263] - points[33], FACE_MARGIN)
            moved = max(abs(region.centre - before.centre), abs(region.side - before.side))
            if confidence < _LEAST_CONFIDENCE or not region.is_within(picture, self._area):
                return None
            if moved < _SETTLED_SHIFT * abs(before.side):
                break
        return Face(mesh, confidence, region)

    def _is_due(self, chore: str, time: float, every_seconds: float) -> bool:
        if time < self._due[chore]:
            return False
        self._due[chore] = time + every_seconds
        return True


def tracking_passes(models: FaceModels, area: Area) -> Iterator[Tracker]:
    """A tracker to take through the whole video, and another whenever one followed a photo."""
    photos: list[Photo] = []
    while True:
        yield (tracker := Tracker(models, area, photos))
        if not (followed := tracker.photo_finder.photos()):
            return
        photos = photos + followed


def _thumbnail(picture: np.ndarray, region: Region) -> np.ndarray:
    """Scaled so that the product of two is their correlation, which lighting does not change."""
    pixels = region.cut(picture, 24).mean(axis=2).ravel()
    pixels -= pixels.mean()
    return pixels / max(float(np.linalg.norm(pixels)), 1e-9)
