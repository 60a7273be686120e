"""Decoding and tracking a video for `face` and `appearance` together."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from typing import Protocol

import cv2
import numpy as np

from evimood.extractors.entries import FeatureWriter, remembering_damage, writing
from evimood.extractors.face import columns
from evimood.extractors.face.descriptors import FaceOutput
from evimood.extractors.face.models import FaceModels, load_models
from evimood.extractors.face.tracking import Face, Tracker, tracking_passes, tracking_rate
from evimood.extractors.requests import Request
from evimood.media.video import open_video
from evimood.runtime.prefetch import prefetch
from evimood.runtime.weights import FACE_MODELS
from evimood.runtime.worker import Context


class _Output(Protocol):
    writer: FeatureWriter

    def start(self) -> None:
        """Begins a pass over the video, and forgets any earlier one."""

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None: ...

    def write(self, tracker: Tracker) -> None: ...


def extract(context: Context, requests: list[Request]) -> None:
    """`requests` are for one video: its face, its appearance, or both."""
    cv2.setNumThreads(1)
    models = load_models(context.weights / FACE_MODELS.folder)
    with remembering_damage(*requests), ExitStack() as drafts:
        outputs = [_output(request, context, models, drafts) for request in requests]
        for tracker in tracking_passes(models, requests[0].input.area):
            frames, seconds = _run_pass(context, requests[0], tracker, outputs)
        for output in outputs:
            output.write(tracker)
            output.writer.finish_tracked(tracker.main_frames(), frames, seconds, tracker.doubt())


def _run_pass(
    context: Context, request: Request, tracker: Tracker, outputs: list[_Output]
) -> tuple[int, float]:
    """The number of sampled frames, and the video's length in seconds."""
    rate = tracking_rate(request.recipe)
    frames, time = 0, 0.0
    for output in outputs:
        output.start()
    # With cores to spare, decoding, tracking and measuring overlap.
    ahead: Callable = prefetch if context.threads > 1 else nullcontext
    with (
        open_video(request.input.sources[0], max(1, context.threads // 2)) as video,
        ahead(video.frames(rate) if video else iter(())) as decoded,
        ahead((*frame, tracker.find(*frame)) for frame in decoded) as tracked,
    ):
        stated_seconds = video.seconds if video else None
        for time, picture, face in tracked:
            for output in outputs:
                output.add(time, picture, face)
            frames += 1
            context.report(time / stated_seconds if stated_seconds else 0)
    return frames, stated_seconds or time


def _output(request: Request, context: Context, models: FaceModels, drafts: ExitStack) -> _Output:
    if request.extractor == "face":
        return FaceOutput(drafts.enter_context(writing(request, columns.SCHEMA)), models)
    # This loads torch, which `face` alone does not need.
    from evimood.extractors.appearance.embedding import AppearanceOutput

    return AppearanceOutput(request, context, drafts)
