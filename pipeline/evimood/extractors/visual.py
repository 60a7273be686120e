"""One pass over a video, which decodes and tracks once for both `face` and `appearance`."""

from contextlib import ExitStack
from typing import Protocol

import cv2
import numpy as np

from evimood.extractors.entries import FeatureWriter, remembering_damage, writing
from evimood.extractors.face import columns
from evimood.extractors.face.descriptors import Describer
from evimood.extractors.face.models import FaceModels, load_models
from evimood.extractors.face.regions import aligned_crop
from evimood.extractors.face.tracking import Face, Tracker
from evimood.extractors.requests import Request
from evimood.media.video import Sampler, open_video
from evimood.runtime.pool import Context
from evimood.runtime.weights import FACE_MODELS


class _Output(Protocol):
    writer: FeatureWriter

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None: ...

    def flush(self) -> None: ...


def extract(context: Context, requests: list[Request]) -> None:
    """`requests` are for one video: its face, its appearance, or both."""
    cv2.setNumThreads(1)
    models = load_models(context.weights / FACE_MODELS.folder)
    recipe, source = requests[0].recipe, requests[0].input.sources[0]
    rate = recipe.get("tracking", recipe)["frames_per_second"]
    with remembering_damage(*requests), ExitStack() as drafts:
        outputs = [_output(request, context, models, drafts) for request in requests]
        tracker, frames, tracked, time = Tracker(models), 0, 0, 0.0
        with open_video(source, context.threads) as video:
            stated_seconds = video.seconds if video else None
            for time, picture in video.frames(rate) if video else ():
                face = tracker.find(picture)
                for output in outputs:
                    output.add(time, picture, face)
                frames, tracked = frames + 1, tracked + (face is not None)
                context.report(time / stated_seconds if stated_seconds else 0)
        for output in outputs:
            output.flush()
            output.writer.finish_tracked(tracked, frames, stated_seconds or time)


def _output(request: Request, context: Context, models: FaceModels, drafts: ExitStack) -> _Output:
    if request.extractor == "face":
        return _FaceOutput(drafts.enter_context(writing(request, columns.SCHEMA)), models)
    return _AppearanceOutput(request, context, drafts)


class _FaceOutput:
    def __init__(self, writer: FeatureWriter, models: FaceModels) -> None:
        self.writer, self._models, self._describer = writer, models, Describer()

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None:
        if face is None:
            self._describer.add_missing(time)
        else:
            self._describer.add(time, face, self._models.eyes(picture, face.mesh), picture)

    def flush(self) -> None:
        self.writer.add(self._describer.columns())


class _AppearanceOutput:
    def __init__(self, request: Request, context: Context, drafts: ExitStack) -> None:
        from evimood.extractors import appearance  # loads torch, which `face` alone does not need

        self.writer = drafts.enter_context(writing(request, appearance.SCHEMA))
        self._embedder = appearance.Embedder(context, self.writer)
        self._sampler = Sampler(request.recipe["frames_per_second"])

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None:
        if face is not None and self._sampler.takes(time):
            self._embedder.add(time, aligned_crop(picture, face.mesh))

    def flush(self) -> None:
        self._embedder.flush()
