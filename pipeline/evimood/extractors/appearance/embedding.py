"""The rows of `appearance` for one video."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import SpooledTemporaryFile

import cv2
import numpy as np
import pyarrow as pa
import torch
from numpy.typing import ArrayLike

from evimood.extractors.appearance.backbones import Embed, load_embedder
from evimood.extractors.appearance.extractor import Appearance
from evimood.extractors.entries import embedding_type, record_batch, timed_schema
from evimood.extractors.face.people import Person
from evimood.extractors.face.regions import aligned_crop
from evimood.extractors.face.tracking import Face, Tracker
from evimood.extractors.visual import SPOOL_BYTES
from evimood.media.video import Sampler
from evimood.runtime.devices import torch_device
from evimood.runtime.worker import Context

_BATCH_CROPS = {"cpu": 16, "cuda": 256, "mps": 64}


class AppearanceObserver:
    """Whose face to keep is known only at the end, so the rows wait in a temporary file."""

    def __init__(self, settings: Appearance.Settings, weights: Path, context: Context) -> None:
        self._settings = settings
        # With cores to spare, one tracks the next frames while the others embed the last.
        threads, self._overlaps = max(1, context.threads - 1), context.threads > 1
        device = torch_device(context.device, threads)
        self._embed, width = _load(weights, settings, device, threads)
        crop_column = {"crop": pa.binary()} if settings.keep_crops else {}
        self.schema = timed_schema(embedding=embedding_type(width), **crop_column)
        self._spool = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        self._background = ThreadPoolExecutor(1)
        self._embedding: deque[Future[None]] = deque()
        self._batch_size = _BATCH_CROPS[device.type]

    def start(self) -> None:
        self._wait(left_running=0)
        self._spool.seek(0)
        self._spool.truncate()
        self._spooled = pa.ipc.new_stream(self._spool, self.schema)
        self._sampler = Sampler(self._settings.frames_per_second)
        self._batch: dict[float, np.ndarray] = {}
        self._people: list[Person] = []

    def add(self, time: float, picture: np.ndarray, face: Face | None) -> None:
        if face is not None and self._sampler.takes(time):
            self._batch[time] = aligned_crop(picture, face.mesh, self._settings.pixels)
            self._people.append(face.person)
        if len(self._batch) == self._batch_size:
            self._hand_over(left_running=2 * self._overlaps)

    def rows(self, tracker: Tracker) -> Iterator[pa.RecordBatch]:
        self._hand_over(left_running=0)
        self._spooled.close()
        self._spool.seek(0)
        is_kept = map(tracker.is_main, self._people)
        for rows in pa.ipc.open_stream(self._spool):
            yield rows.filter([next(is_kept) for _ in range(rows.num_rows)])

    def close(self) -> None:
        self._background.shutdown()
        self._spool.close()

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
        columns: dict[str, ArrayLike] = {"time": list(batch), "embedding": self._embed(crops)}
        if self._settings.keep_crops:
            columns["crop"] = [cv2.imencode(".jpg", crop[..., ::-1])[1].tobytes() for crop in crops]
        self._spooled.write_batch(record_batch(columns, self.schema))


@cache
def _load(
    path: Path, settings: Appearance.Settings, device: torch.device, threads: int
) -> tuple[Embed, int]:
    """The embedder, and the width of its embeddings."""
    side = settings.pixels
    embed = load_embedder(path, settings, side, device, threads)
    return embed, embed(np.zeros((1, side, side, 3), np.uint8)).shape[1]
