"""Telling the people in one video apart, by the colours of their hair, face and collar.

This is not face recognition: it knows a person only in the light and clothes of this video.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from evimood.extractors.face.regions import Region

_SAME_PERSON, _SAME_VIEW = 0.65, 0.2  # distances between signatures, which are at most 1.41
_MAX_VIEWS = 48
_BANDS = (np.s_[:16, 8:40], np.s_[18:36, 17:31], np.s_[36:])  # of a 48-pixel crop
_LAB_LOW, _LAB_HIGH = np.array([0, 104, 104], np.uint8), np.array([255, 175, 175], np.uint8)


@dataclass(eq=False)
class Person:
    views: np.ndarray  # one signature in each row
    prominence: float = 0.0  # seconds on screen, counting less beside a larger face
    seen_beside: set[Person] = field(default_factory=set)
    merged_into: Person | None = None

    @property
    def root(self) -> Person:
        return self.merged_into.root if self.merged_into else self

    def distance(self, view: np.ndarray) -> float:
        return float(np.linalg.norm(self.views - view, axis=1).min())


NOBODY = Person(np.zeros((0, 0)))


def signature(picture: np.ndarray, face: Region) -> np.ndarray:
    """A unit vector: the square roots of colour histograms of the hair, face and collar."""
    crop = Region(face.centre, face.side * 1.33).cut(picture, 48)
    lab = np.clip(cv2.cvtColor(crop, cv2.COLOR_RGB2LAB), _LAB_LOW, _LAB_HIGH)
    ranges = [0, 256, 104, 176, 104, 176]
    histograms = [
        cv2.calcHist([lab[band]], [0, 1, 2], None, [6, 10, 10], ranges) for band in _BANDS
    ]
    return np.sqrt(
        np.concatenate([counts.ravel() / counts.sum() for counts in histograms]) / len(_BANDS)
    )


class People:
    def __init__(self) -> None:
        self.known: list[Person] = []

    def identify(self, views: list[np.ndarray], beside: Person | None) -> list[Person]:
        """The person for each face of one frame. They are all different, and none is `beside`."""
        identified = {-1: beside} if beside else {}
        pairs = [(p.distance(view), n, p) for n, view in enumerate(views) for p in self.known]
        for distance, number, person in sorted(pairs, key=lambda pair: pair[:2]):
            is_unmatched = number not in identified and person not in identified.values()
            if distance < _SAME_PERSON and is_unmatched:
                identified[number] = person
        for number in range(len(views)):
            if number not in identified:
                identified[number] = Person(views[number][None])
                self.known.append(identified[number])
        for person in identified.values():
            person.seen_beside |= set(identified.values()) - {person}
        return [identified[number] for number in range(len(views))]

    def learn(self, person: Person, view: np.ndarray) -> Person:
        """Adds a signature to a tracked person, and merges them with anyone it matches."""
        excluded = {person, *(neighbour.root for neighbour in person.seen_beside)}
        for other in self.known:
            if other not in excluded and other.distance(view) < _SAME_PERSON:
                person = self._merge(person, other)
                break
        if person.distance(view) > _SAME_VIEW:
            person.views = _subsampled(np.vstack([person.views, view]))
        return person

    def _merge(self, *pair: Person) -> Person:
        older, newer = sorted(pair, key=self.known.index)
        older.views = _subsampled(np.vstack([older.views, newer.views]))
        older.prominence += newer.prominence
        older.seen_beside |= newer.seen_beside
        newer.merged_into = older
        self.known.remove(newer)
        return older


def _subsampled(views: np.ndarray) -> np.ndarray:
    return views if len(views) <= _MAX_VIEWS else views[::-2][::-1]
