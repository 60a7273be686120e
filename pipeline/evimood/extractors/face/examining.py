"""Whether the `face` or `appearance` that was stored before revision 1 may now come out otherwise.

That revision corrects mirrored, interlaced and HDR pictures, leaves out photos, and notices covers.
"""

import json
import math
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from evimood.extractors.face.covers import cover_scores
from evimood.extractors.face.looks import Look
from evimood.extractors.face.models import FaceModels, load_models
from evimood.extractors.face.photos import FIXED_SECONDS, MIN_PHOTO_SECONDS
from evimood.extractors.face.tracking import Face, Tracker
from evimood.extractors.requests import Request
from evimood.media.pictures import needs_correction
from evimood.media.video import FrameSeeker, Video, open_video
from evimood.runtime.weights import FACE_MODELS
from evimood.runtime.worker import Context

_MOST_COVER_CHECKS, _COVER_CHECK_SECONDS = 40, 2
_COVER_MARGIN = 0.01  # a fresh mesh differs a little from a followed one
_LENIENCY = 1.3  # two frames can differ more from each other than each does from a third
_CLOSE_LOOK_SECONDS = 3  # before and after
_FRAME_SECONDS = 0.2
# Over a photo's shortest stay, these columns range less widely than this, even in poor video.
_PHOTO_JITTER = pd.Series(
    {"AU25_r": 1.2, "AU26_r": 1.2, "AU45_r": 1.0, "pose_Rx": 0.25, "pose_Ry": 0.25}
)


def is_affected(context: Context, requests: Sequence[Request]) -> bool:
    """`requests` are for one video. Only a few of its frames are looked at."""
    cv2.setNumThreads(1)
    models = load_models(context.weights / FACE_MODELS.folder)
    request = min(requests, key=lambda request: request.extractor.name != "face")
    source = request.input.sources[0]
    with open_video(source) as video, open_video(source) as same_video:
        if video is None or same_video is None:
            return False
        return _shows_change(video, request, models, _CloseLook(same_video, request, models))


class _CloseLook:
    """Tracks every sampled frame around a moment, to tell a photo from a pause."""

    def __init__(self, video: Video, request: Request, models: FaceModels) -> None:
        self._video, self._skimmer = video, FrameSeeker(video)
        self._rate = request.extractor.tracking.frames_per_second
        self._new_tracker = partial(Tracker, models, request.input.area)
        self._tracker, self._next_tick = self._new_tracker(), 0

    def finds_photo(self, second: int, video_seconds: float) -> bool:
        first = int((second - _CLOSE_LOOK_SECONDS) * self._rate)
        if first > self._next_tick:
            self._tracker, self._next_tick = self._new_tracker(), first
        end = min(second + _CLOSE_LOOK_SECONDS, video_seconds)
        while (time := self._next_tick / self._rate) < end:
            self._tracker.find(time, self._video.picture(self._skimmer.frame_at(time)))
            self._next_tick += 1
        return bool(self._tracker.photo_finder.photos())


def _shows_change(
    video: Video, request: Request, models: FaceModels, close_look: _CloseLook
) -> bool:
    seconds, tracked, quiet = _stored_seconds(request)
    step = max(_COVER_CHECK_SECONDS, int(seconds / _MOST_COVER_CHECKS))
    cover_checks = set(range(0, int(seconds) + 1, step))
    skimmer, has_seen_face, still_seconds = FrameSeeker(video), False, 0
    looks: list[Look] = []  # of a second ago
    for second in sorted(cover_checks | quiet | {end - 1 for end in quiet}):
        if needs_correction(frame := skimmer.frame_at(second)):
            return True
        picture = video.picture(frame)
        faces = Tracker.faces_in(picture, models, request.input.area)
        if second in cover_checks and any(_may_be_covered(picture, face) for face in faces):
            return True
        # Tracking holds on to faces that a search misses.
        is_unseen = not faces and second in quiet and second in tracked
        is_suspect = is_unseen or _is_any_unchanged(looks, picture, faces)
        still_seconds = still_seconds + 1 if is_suspect else 0
        # Unless there is just one face, a close look might not follow the one that was stored.
        is_unsure = len(faces) != 1 or still_seconds >= FIXED_SECONDS - 1
        if is_suspect and (is_unsure or close_look.finds_photo(second, seconds)):
            return True
        looks = [Look(picture, face.region) for face in faces if second + 1 in quiet]
        has_seen_face |= bool(faces)
    return bool(tracked) and not has_seen_face


def _stored_seconds(request: Request) -> tuple[float, set[int], set[int]]:
    """The video's length, the seconds that start with the face, and those that end a quiet one."""
    outcome = json.loads(pq.read_metadata(request.entry).metadata[b"evimood.outcome"])
    seconds = outcome["seconds"] or 0
    if request.extractor.name == "face":
        rows = pd.read_parquet(request.entry, columns=["time", "success", *_PHOTO_JITTER.index])
        times, quiet = rows.time[rows.success == 1], _quiet_seconds(rows)
    else:
        times = pd.read_parquet(request.entry, columns=["time"]).time
        quiet = set(range(1, math.ceil(seconds)))
    return seconds, set(times[times % 1 < _FRAME_SECONDS].astype(int)), quiet


def _quiet_seconds(rows: pd.DataFrame) -> set[int]:
    """The end of each second that may lie within a photo's stay. Null rows may hide one too."""
    timed = rows[_PHOTO_JITTER.index].set_index(pd.to_timedelta(rows.time, "s"))
    stay = timed.rolling(pd.Timedelta(seconds=MIN_PHOTO_SECONDS))
    is_lively = (stay.max() - stay.min() > _PHOTO_JITTER).any(axis=1).to_numpy()
    is_whole = rows.time >= rows.time.min() + MIN_PHOTO_SECONDS
    return set(rows.time[is_whole & ~is_lively].astype(int))


def _may_be_covered(picture: np.ndarray, face: Face) -> bool:
    scores = cover_scores(picture, face.mesh, face.region)
    return scores is not None and max(scores.values()) > -_COVER_MARGIN


def _is_any_unchanged(looks: list[Look], picture: np.ndarray, faces: list[Face]) -> bool:
    changes = (look.change(picture, face.region, _LENIENCY) for look in looks for face in faces)
    return any(change.keeps_look for change in changes)
