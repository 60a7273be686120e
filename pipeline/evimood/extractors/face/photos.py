"""Telling a still photo of a face from a person who sits still.

A face is judged over its whole track, from where it is found to where it is lost or the video cuts.
One blink or sway anywhere in the track shows that it is a person's.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from evimood.extractors.face.looks import Change, Look
from evimood.extractors.face.regions import Region

LEAST_PHOTO_SECONDS = 2.0
_LEAST_STILL_SHARE = 0.75  # of the track, which leaves room for a fade or a passing hand
FIXED_SECONDS = 5.0  # a video can fade to an avatar, or freeze, within a person's track
_LIFELESS_SECONDS = 60.0  # nobody goes so long without a blink or a sway
_LONGEST_HIDDEN_SECONDS = 10.0
_REST_SECONDS = 0.5  # between looks at a face that is moving


@dataclass(frozen=True)
class Photo:
    look: Look
    trail: dict[float, Region]  # where it was followed, by time

    def was_at(self, time: float, region: Region) -> bool:
        return time in self.trail and region.meets(self.trail[time])

    def resembles(self, picture: np.ndarray, region: Region) -> bool:
        return region.meets(self.look.region) and self.look.change(picture, region).keeps_look


@dataclass
class _Stillness:
    """A stretch in which a face keeps one look, or keeps coming back to it."""

    look: Look
    start: float
    end: float
    seconds: float = 0.0  # with that look
    has_moved: bool = False
    borders_life: bool = False  # only a blink or a sway starts or ends it

    @property
    def is_photo(self) -> bool:
        """Whatever the rest of its track shows."""
        is_fixed = not (self.has_moved or self.borders_life)
        return self.seconds >= (FIXED_SECONDS if is_fixed else _LIFELESS_SECONDS)


@dataclass
class _Track:
    trail: dict[float, Region] = field(default_factory=dict)
    seconds: float = 0.0
    shows_life: bool = False
    stillness: _Stillness | None = None
    long_stillnesses: list[_Stillness] = field(default_factory=list)  # those that have ended
    look_before_life: Look | None = None  # if that is what ended the last stillness
    next_look: float = 0.0

    def add(self, time: float, step: float, change: Change | None) -> None:
        self.seconds += step
        if (still := self.stillness) is None or change is None:
            return
        if change.keeps_look:
            still.end, still.seconds = time, still.seconds + step
            still.has_moved |= change is Change.PLACE
            return
        # Sooner or later, noise on a photo looks like a blink.
        is_life = change is Change.LIFE and still.seconds < _LIFELESS_SECONDS
        if is_life or time - still.end > min(still.seconds, _LONGEST_HIDDEN_SECONDS):
            self.shows_life |= is_life
            still.borders_life |= is_life
            self.look_before_life = still.look if is_life else None
            self.stillness, self.next_look = None, time + _REST_SECONDS
            if still.seconds >= LEAST_PHOTO_SECONDS:
                self.long_stillnesses.append(still)

    def take_look(self, time: float, picture: np.ndarray, region: Region) -> None:
        """Starts a stillness, or renews one whose first look may be from the end of a fade."""
        if (still := self.stillness) is None:
            before = self.look_before_life
            is_resumed = before is not None and before.change(picture, region).keeps_look
            self.stillness = _Stillness(Look(picture, region), time, time, borders_life=is_resumed)
            self.next_look = time + _REST_SECONDS
        elif still.end == time:
            if still.has_moved:
                still.look, still.has_moved = Look(picture, region), False
            self.next_look = math.inf

    def ends_near(self, region: Region) -> bool:
        last = next(reversed(self.trail.values()))
        return region.meets(last) and abs(region.side - last.side) < abs(last.side) / 4

    def photos(self) -> list[Photo]:
        stills = [*self.long_stillnesses, *filter(None, [self.stillness])]
        enough = max(LEAST_PHOTO_SECONDS, _LEAST_STILL_SHARE * self.seconds)
        whole = [still for still in stills if still.seconds >= enough]
        if whole and not self.shows_life:
            return [Photo(whole[0].look, self.trail)]
        return [self._photo_of(still) for still in stills if still.is_photo]

    def _photo_of(self, still: _Stillness) -> Photo:
        trail = {time: at for time, at in self.trail.items() if still.start <= time <= still.end}
        return Photo(still.look, trail)


class PhotoFinder:
    """Watches the face that is followed in each frame."""

    def __init__(self) -> None:
        self._photos: list[Photo] = []  # of the tracks that have ended
        self._track = _Track()

    def add(
        self, time: float, step: float, picture: np.ndarray, region: Region, is_unbroken: bool
    ) -> None:
        """`step` is the time since the last frame, and `is_unbroken` that it showed this face."""
        still = self._track.stillness
        change = still.look.change(picture, region) if still else None
        # A jolt of the camera breaks the tracking of a photo, too.
        if is_unbroken or (change and change.keeps_look and self._track.ends_near(region)):
            self._track.add(time, step, change)
        else:
            self._photos += self._track.photos()
            self._track = _Track()
        self._track.trail[time] = region
        if time >= self._track.next_look:
            self._track.take_look(time, picture, region)

    def photos(self) -> list[Photo]:
        """Ask only at the video's end."""
        return [*self._photos, *self._track.photos()]
