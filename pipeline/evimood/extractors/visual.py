"""The workers' task for a video: one pass decodes and tracks it for every kind that reads faces."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, nullcontext
from tempfile import SpooledTemporaryFile
from typing import Protocol

import cv2
import numpy as np
import pyarrow as pa

from evimood.extractors.base import Extractor, FaceFrame, Faces, ParticipantInput, Rows
from evimood.extractors.built_in import BuiltIn
from evimood.extractors.entries import remembering_damage
from evimood.extractors.face.models import load_models
from evimood.extractors.face.people import Person
from evimood.extractors.face.regions import aligned_crop
from evimood.extractors.face.tracking import Face, Tracker, tracking_passes
from evimood.extractors.requests import Request
from evimood.extractors.storing import Entries
from evimood.media.video import Sampler, open_video
from evimood.runtime.prefetch import prefetch
from evimood.runtime.weights import FACE_MODELS
from evimood.runtime.worker import Context

SPOOL_BYTES = 32 * 2**20  # beyond this, what waits for the video's end moves to a temporary file


class FrameObserver(Protocol):
    """Sees each sampled frame. Which face is the participant's is known only at the end."""

    @property
    def schema(self) -> pa.Schema | None: ...

    def start(self) -> None:
        """Begins a pass over the video, and forgets any earlier one."""

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None: ...

    def rows(self, tracker: Tracker) -> Rows:
        """Of the participant."""

    def close(self) -> None: ...


def from_video(context: Context, requests: list[Request]) -> None:
    cv2.setNumThreads(1)
    models = load_models(context.weights / FACE_MODELS.folder)
    extractors = [request.extractor.load(context) for request in requests]
    with remembering_damage(*requests), Entries() as entries, ExitStack() as spools:
        observers = [spools.enter_context(closing(_observer(e))) for e in extractors]
        for tracker in tracking_passes(models, requests[0].input.area):
            frames, seconds = _run_pass(context, requests[0], tracker, observers)
        for request, extractor, observer in zip(requests, extractors, observers, strict=True):
            with entries.entry(request, extractor, observer.schema) as entry:
                entry.add(observer.rows(tracker), seconds)
                if isinstance(observer, _Crops):
                    entry.warn_of(observer.faces)
                entry.finish_tracked(tracker.main_frames(), frames, seconds, tracker.warning())


def _run_pass(
    context: Context, request: Request, tracker: Tracker, observers: list[FrameObserver]
) -> tuple[int, float]:
    """The number of sampled frames, and the video's length in seconds."""
    rate = request.extractor.tracking.frames_per_second
    frames, time = 0, 0.0
    for observer in observers:
        observer.start()
    # With cores to spare, decoding, tracking and measuring overlap.
    overlapped: Callable = prefetch if context.threads > 1 else nullcontext
    with (
        open_video(request.input.sources[0], max(1, context.threads // 2)) as video,
        overlapped(video.frames(rate) if video else iter(())) as decoded,
        overlapped((*frame, tracker.find(*frame)) for frame in decoded) as tracked,
    ):
        stated_seconds = video.seconds if video else None
        for time, picture, face in tracked:
            for observer in observers:
                observer.add(time, picture, face)
            frames += 1
            context.report(time / stated_seconds if stated_seconds else 0)
    return frames, stated_seconds or time


def _observer(extractor: Extractor) -> FrameObserver:
    return (extractor.observer() if isinstance(extractor, BuiltIn) else None) or _Crops(extractor)


class _Crops:
    """Holds every face back until the video's end, when the participant's is known."""

    schema = None

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._spool = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        self.faces = ParticipantInput()

    def start(self) -> None:
        self._spool.seek(0)
        self._spool.truncate()
        self._sampler = Sampler(self._extractor.frames_per_second)
        self._spooled: list[tuple[float, Person, int]] = []  # with its place in the spool

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None:
        if face is not None and self._sampler.takes(time):
            self._spooled.append((time, face.person, self._spool.tell()))
            for array in aligned_crop(picture, face.mesh, self._extractor.pixels), face.mesh:
                np.save(self._spool, array)

    def rows(self, tracker: Tracker) -> Rows:
        kept = [(time, place) for time, person, place in self._spooled if tracker.is_main(person)]

        def read() -> Iterator[FaceFrame]:
            for time, place in kept:
                self._spool.seek(place)
                self._extractor.context.still_working()
                yield FaceFrame(time, np.load(self._spool), np.load(self._spool))

        self.faces = Faces(read)
        return self._extractor.extract(self.faces) if kept else []

    def close(self) -> None:
        self._spool.close()
