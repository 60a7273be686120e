"""`evimood preview`: a copy of a video with what was tracked drawn on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from evimood.errors import DamagedInputError, EvimoodError
from evimood.extractors.face.columns import GAZE_VECTORS
from evimood.extractors.face.models import FaceModels, load_models
from evimood.extractors.face.people import Person
from evimood.extractors.face.pose import head_frame, pose_and_gaze
from evimood.extractors.face.tracking import Face, tracking_passes
from evimood.media.containers import open_media
from evimood.media.sources import Source
from evimood.media.video import open_video
from evimood.runtime.files import replacing_file
from evimood.runtime.progress import progress_bar
from evimood.runtime.weights import FACE_MODELS, fetch, weights_folder
from evimood.settings.corpora import area_option
from evimood.settings.features import FaceSettings

_RATE = FaceSettings().frames_per_second
_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_COMMENT = "Written by evimood preview"
_MILLISECOND = Fraction(1, 1000)
_AXIS_MM, _GAZE_MM = 50, 60
_MESH, _GAZE, _UNUSED = (0, 230, 120), (255, 0, 255), (160, 160, 160)
_LINE_COLOURS = [(255, 60, 0), (255, 220, 0), (0, 130, 255), _GAZE, _GAZE]


@dataclass(frozen=True)
class _Marks:
    person: Person
    points: np.ndarray
    lines: np.ndarray  # from and to: the head's three axes, then each eye's gaze


def preview(video: str | Path, out: str | Path, face_region: object = None) -> str:
    """Writes the frames that `face` samples, without sound, and says what was tracked."""
    source, target = Source(Path(video)), Path(out)
    if target.suffix.lower() not in _CONTAINERS or (target.exists() and target.samefile(video)):
        raise EvimoodError(
            f"--out {target}: name another file, ending in {', '.join(_CONTAINERS)}."
        )
    if target.exists() and not _is_preview(target):
        raise EvimoodError(
            f"--out {target}: it exists, and is not a preview that Evimood wrote. "
            "Name another file, or delete this one."
        )
    area = area_option(face_region)
    fetch(FACE_MODELS, weights_folder())
    models = load_models(weights_folder() / FACE_MODELS.folder)
    try:
        for tracker in tracking_passes(models, area):
            marks = [
                _marks(face, picture, models) if (face := tracker.find(time, picture)) else None
                for time, picture in _frames(source, "Tracking")
            ]
        # Whose face is kept is known only at the end, so drawing is a separate pass.
        drawn = (
            (time, _drawn(picture, mark, mark is not None and tracker.is_main(mark.person)))
            for (time, picture), mark in zip(_frames(source, "Drawing"), marks, strict=True)
        )
        _write(drawn, target)
    except DamagedInputError as error:
        raise EvimoodError(f"{source}: {error}.") from None
    note = f" Note: {tracker.warning()}." if tracker.warning() else ""
    return f"The face is in {tracker.main_frames()} of {len(marks)} frames.{note}"


def _is_preview(path: Path) -> bool:
    try:
        with open_media(Source(path)) as container:
            tags = {name.lower(): value for name, value in container.metadata.items()}
            # Tools copy the comment, so one with sound added is the user's own work.
            return tags.get("comment") == _COMMENT and len(container.streams) == 1
    except DamagedInputError, OSError:
        return False


def _frames(source: Source, title: str) -> Iterator[tuple[float, np.ndarray]]:
    with open_video(source, threads=0) as video:
        if video is None:
            raise DamagedInputError("it has no video track. Give a video")
        with progress_bar(title, video.seconds or 1) as bar:
            for time, picture in video.frames(_RATE):
                yield time, picture
                bar.update(min(time, bar.total) - bar.n)


def _marks(face: Face, picture: np.ndarray, models: FaceModels) -> _Marks:
    eyes = models.eyes(picture, face.mesh)
    axes, _, scale = (value[0] for value in head_frame(face.mesh[None]))
    measures = pose_and_gaze(face.mesh[None], eyes[None], np.array([picture.shape[1::-1]]))
    gaze = np.array([measures[name][0] for name in GAZE_VECTORS]).reshape(2, 3)
    starts = np.vstack([face.mesh[[4, 4, 4]], eyes[:, -1]])
    # The third axis is drawn out of the face, where it can be seen.
    reach = np.vstack([(axes * [1, 1, -1]).T * _AXIS_MM, gaze * _GAZE_MM]) * scale
    lines = np.stack([starts, starts + reach], axis=1)
    return _Marks(face.person, face.mesh[:, :2].astype(np.int16), lines[..., :2].astype(np.int16))


def _drawn(picture: np.ndarray, marks: _Marks | None, is_kept: bool) -> np.ndarray:
    thickness = max(1, round(picture.shape[0] / 400))
    for x, y in marks.points if marks else ():
        picture[max(0, y) : max(0, y + thickness), max(0, x) : max(0, x + thickness)] = (
            _MESH if is_kept else _UNUSED
        )
    if marks and is_kept:
        for (start, end), colour in zip(marks.lines.tolist(), _LINE_COLOURS, strict=True):
            cv2.line(picture, start, end, colour, thickness + 1, cv2.LINE_AA)
    else:
        label = "someone else: not used" if marks else "no face"
        place, size = (8 * thickness, 24 * thickness), 0.6 * thickness
        cv2.putText(picture, label, place, cv2.FONT_HERSHEY_SIMPLEX, size, (255, 60, 0), thickness)
    return picture


def _write(frames: Iterator[tuple[float, np.ndarray]], target: Path) -> None:
    container_format = _CONTAINERS[target.suffix.lower()]
    with replacing_file(target) as draft, av.open(str(draft), "w", container_format) as container:
        container.metadata["comment"] = _COMMENT
        stream = container.add_stream("libx264", round(_RATE), {"preset": "veryfast", "crf": "20"})
        encoder = stream.cctx
        encoder.time_base = _MILLISECOND
        for number, (time, picture) in enumerate(frames):
            if number == 0:
                encoder.height, encoder.width = (side // 2 * 2 for side in picture.shape[:2])
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = round(time * 1000), _MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
