"""The rows of `appearance` for one video."""

import json
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import SpooledTemporaryFile

import cv2
import numpy as np
import pyarrow as pa
import torch

from evimood.extractors.appearance.backbones import Embed, load_embedder
from evimood.extractors.entries import embedding_type, timed_schema, writing
from evimood.extractors.face.people import Person
from evimood.extractors.face.regions import aligned_crop
from evimood.extractors.face.tracking import Face, Tracker
from evimood.extractors.requests import Request
from evimood.media.video import Sampler
from evimood.runtime.devices import torch_device
from evimood.runtime.worker import Context

_BATCH_CROPS = {"cpu": 16, "cuda": 256, "mps": 64}


class AppearanceOutput:
    """Whose face to keep is known only at the end, so the rows wait in a temporary file."""

    def __init__(self, request: Request, context: Context, drafts: ExitStack) -> None:
        self._recipe = recipe = request.recipe
        # With cores to spare, one tracks the next frames while the others embed the last.
        threads, self._overlaps = max(1, context.threads - 1), context.threads > 1
        device = torch_device(context.device, threads)
        self._embed, width = _load(request.model, json.dumps(recipe), device, threads)
        crop_column = {"crop": pa.binary()} if recipe["keep_crops"] else {}
        self._schema = timed_schema(embedding=embedding_type(width), **crop_column)
        self.writer = drafts.enter_context(writing(request, self._schema))
        self._spool = drafts.enter_context(SpooledTemporaryFile(32 * 2**20))  # noqa: SIM115
        self._background = drafts.enter_context(ThreadPoolExecutor(1))
        self._embedding: deque[Future[None]] = deque()
        self._batch_size = _BATCH_CROPS[device.type]

    def start(self) -> None:
        self._wait(left_running=0)
        self._spool.seek(0)
        self._spool.truncate()
        self._spooled = pa.ipc.new_stream(self._spool, self._schema)
        self._sampler = Sampler(self._recipe["frames_per_second"])
        self._batch: dict[float, np.ndarray] = {}
        self._people: list[Person] = []

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None:
        if face is not None and self._sampler.takes(time):
            self._batch[time] = aligned_crop(picture, face.mesh, self._recipe["pixels"])
            self._people.append(face.person)
        if len(self._batch) == self._batch_size:
            self._hand_over(left_running=2 * self._overlaps)

    def write(self, tracker: Tracker) -> None:
        self._hand_over(left_running=0)
        self._spooled.close()
        self._spool.seek(0)
        is_kept = map(tracker.is_main, self._people)
        for rows in pa.ipc.open_stream(self._spool):
            self.writer.add_batch(rows.filter([next(is_kept) for _ in range(rows.num_rows)]))

    def _hand_over(self, left_running: int) -> None:
        if self._batch:
            self._embedding.append(self._background.submit(self._embed_batch, self._batch))
            self._batch = {}
        self._wait(left_running)

    def _wait(self, left_running: int) -> None:
        while len(self._embedding) > left_running:
            self._embedding.popleft().result()

    def _embed_batch(self, batch: dict[float, np.ndarray]) -> None:
        crops = np.stack(list(batch.values()))
        columns = {"time": list(batch), "embedding": self._embed(crops)}
        if self._recipe["keep_crops"]:
            columns["crop"] = [cv2.imencode(".jpg", crop[..., ::-1])[1].tobytes() for crop in crops]
        self._spooled.write_batch(self.writer.batch_of(columns))


@cache
def _load(path: Path, recipe_text: str, device: torch.device, threads: int) -> tuple[Embed, int]:
    recipe = json.loads(recipe_text)
    embed = load_embedder(path, recipe, device, threads)
    return embed, embed(np.zeros((1, recipe["pixels"], recipe["pixels"], 3), np.uint8)).shape[1]
