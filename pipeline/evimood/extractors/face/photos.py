"""Telling a still photo of a face from a person who sits still.

A face is judged over its whole track, from where it is found to where it is lost or the video cuts.
One blink or sway anywhere in the track shows that it is a person's.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from evimood.extractors.face.looks import Change, Look
from evimood.extractors.face.regions import Region

MIN_PHOTO_SECONDS = 2.0
_MIN_STILL_SHARE = 0.75  # of the track, which leaves room for a fade or a passing hand
FIXED_SECONDS = 5.0  # a video can fade to an avatar, or freeze, within a person's track
_MAX_MOTIONLESS_SECONDS = 60.0  # nobody goes so long without a blink or a sway
_MAX_OCCLUDED_SECONDS = 10.0
_REFERENCE_INTERVAL_SECONDS = 0.5  # between reference images of a face that is moving


@dataclass(frozen=True)
class Photo:
    look: Look
    trail: dict[float, Region]  # where it was followed, by time

    def was_at(self, time: float, region: Region) -> bool:
        return time in self.trail and region.meets(self.trail[time])

    def resembles(self, picture: np.ndarray, region: Region) -> bool:
        return region.meets(self.look.region) and self.look.change(picture, region).keeps_look


@dataclass
class _StillPeriod:
    """A period in which a face matches one reference image, or keeps returning to it."""

    look: Look
    start: float
    end: float
    seconds: float = 0.0  # for which it matched
    has_moved: bool = False
    borders_live_motion: bool = False  # it starts or ends with a blink or a sway

    @property
    def is_photo(self) -> bool:
        """Whether it is long enough to be a photo, whatever the rest of its track shows."""
        is_fixed = not (self.has_moved or self.borders_live_motion)
        return self.seconds >= (FIXED_SECONDS if is_fixed else _MAX_MOTIONLESS_SECONDS)


@dataclass
class _Track:
    trail: dict[float, Region] = field(default_factory=dict)
    seconds: float = 0.0
    is_live: bool = False
    still_period: _StillPeriod | None = None
    past_periods: list[_StillPeriod] = field(default_factory=list)  # only the long ones
    look_before_motion: Look | None = None  # if a blink or a sway ended the last period
    next_reference_time: float = 0.0

    def add(self, time: float, step: float, change: Change | None) -> None:
        self.seconds += step
        if (still := self.still_period) is None or change is None:
            return
        if change.keeps_look:
            still.end, still.seconds = time, still.seconds + step
            still.has_moved |= change is Change.POSITION
            return
        # Sooner or later, noise on a photo looks like a blink.
        is_live_motion = change is Change.LIVE and still.seconds < _MAX_MOTIONLESS_SECONDS
        if is_live_motion or time - still.end > min(still.seconds, _MAX_OCCLUDED_SECONDS):
            self.is_live |= is_live_motion
            still.borders_live_motion |= is_live_motion
            self.look_before_motion = still.look if is_live_motion else None
            self.still_period, self.next_reference_time = None, time + _REFERENCE_INTERVAL_SECONDS
            if still.seconds >= MIN_PHOTO_SECONDS:
                self.past_periods.append(still)

    def update_reference(self, time: float, picture: np.ndarray, region: Region) -> None:
        """Starts a still period, or retakes a reference that may be from the end of a fade."""
        if (still := self.still_period) is None:
            before = self.look_before_motion
            is_resumed = before is not None and before.change(picture, region).keeps_look
            self.still_period = _StillPeriod(
                Look(picture, region), time, time, borders_live_motion=is_resumed
            )
            self.next_reference_time = time + _REFERENCE_INTERVAL_SECONDS
        elif still.end == time:
            if still.has_moved:
                still.look, still.has_moved = Look(picture, region), False
            self.next_reference_time = math.inf

    def ends_near(self, region: Region) -> bool:
        last = next(reversed(self.trail.values()))
        return region.meets(last) and abs(region.side - last.side) < abs(last.side) / 4

    def photos(self) -> list[Photo]:
        stills = [*self.past_periods, *filter(None, [self.still_period])]
        min_seconds = max(MIN_PHOTO_SECONDS, _MIN_STILL_SHARE * self.seconds)
        dominant = [still for still in stills if still.seconds >= min_seconds]
        if dominant and not self.is_live:
            return [Photo(dominant[0].look, self.trail)]
        return [self._photo_of(still) for still in stills if still.is_photo]

    def _photo_of(self, still: _StillPeriod) -> Photo:
        trail = {
            time: region for time, region in self.trail.items() if still.start <= time <= still.end
        }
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
        still = self._track.still_period
        change = still.look.change(picture, region) if still else None
        # A jolt of the camera breaks the tracking of a photo, too.
        if is_unbroken or (change and change.keeps_look and self._track.ends_near(region)):
            self._track.add(time, step, change)
        else:
            self._photos += self._track.photos()
            self._track = _Track()
        self._track.trail[time] = region
        if time >= self._track.next_reference_time:
            self._track.update_reference(time, picture, region)

    def photos(self) -> list[Photo]:
        """Call only at the end of the video."""
        return [*self._photos, *self._track.photos()]
