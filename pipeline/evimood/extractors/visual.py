"""One pass over a video, which decodes and tracks once for both `face` and `appearance`."""

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from typing import Protocol

import cv2
import numpy as np

from evimood.extractors.entries import FeatureWriter, remembering_damage, writing
from evimood.extractors.face import columns
from evimood.extractors.face.descriptors import FaceOutput
from evimood.extractors.face.models import FaceModels, load_models
from evimood.extractors.face.tracking import Face, Tracker
from evimood.extractors.requests import Request
from evimood.media.video import open_video
from evimood.runtime.ahead import running_ahead
from evimood.runtime.weights import FACE_MODELS
from evimood.runtime.worker import Context


class _Output(Protocol):
    writer: FeatureWriter

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None: ...

    def write(self, tracker: Tracker) -> None: ...


def extract(context: Context, requests: list[Request]) -> None:
    """`requests` are for one video: its face, its appearance, or both."""
    cv2.setNumThreads(1)
    models = load_models(context.weights / FACE_MODELS.folder)
    recipe, wanted = requests[0].recipe, requests[0].input
    rate = recipe.get("tracking", recipe)["frames_per_second"]
    with remembering_damage(*requests), ExitStack() as drafts:
        outputs = [_output(request, context, models, drafts) for request in requests]
        tracker, frames, time = Tracker(models, wanted.area), 0, 0.0
        # With cores to spare, decoding, tracking and measuring overlap.
        ahead: Callable = running_ahead if context.threads > 1 else nullcontext
        with (
            open_video(wanted.sources[0], max(1, context.threads // 2)) as video,
            ahead(video.frames(rate) if video else iter(())) as decoded,
            ahead((*frame, tracker.find(*frame)) for frame in decoded) as tracked,
        ):
            stated_seconds = video.seconds if video else None
            for time, picture, face in tracked:
                for output in outputs:
                    output.add(time, picture, face)
                frames += 1
                context.report(time / stated_seconds if stated_seconds else 0)
        for output in outputs:
            output.write(tracker)
            seconds, doubt = stated_seconds or time, tracker.doubt()
            output.writer.finish_tracked(tracker.main_frames(), frames, seconds, doubt)


def _output(request: Request, context: Context, models: FaceModels, drafts: ExitStack) -> _Output:
    if request.extractor == "face":
        return FaceOutput(drafts.enter_context(writing(request, columns.SCHEMA)), models)
    # This loads torch, which `face` alone does not need.
    from evimood.extractors.appearance.embedding import AppearanceOutput

    return AppearanceOutput(request, context, drafts)
