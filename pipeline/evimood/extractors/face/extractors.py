"""`face`: head pose, gaze and action units, computed from video or read from OpenFace's files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from evimood.extractors.base import Modality, Rows
from evimood.extractors.built_in import BuiltIn, ParamChanges
from evimood.extractors.recipes import Tracking
from evimood.runtime.layout import Study

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from evimood.extractors.requests import Request
    from evimood.extractors.tasks import ImportedFiles
    from evimood.extractors.visual import FrameObserver


class _FaceColumns(BuiltIn):
    kind = "face"
    modality = Modality("face")

    @property
    def schema(self) -> pa.Schema:
        from evimood.extractors.face.columns import SCHEMA

        return SCHEMA

    def input_names(self, schema: pa.Schema) -> list[str]:
        from evimood.extractors.face.columns import DESCRIPTORS

        return list(DESCRIPTORS)

    def model_input(self, rows: pa.Table) -> np.ndarray:
        import numpy as np

        return np.column_stack([rows[name].to_numpy() for name in self.input_names(rows.schema)])


class Face(_FaceColumns):
    class Settings(BuiltIn.Settings, Tracking):
        model_config = BuiltIn.Settings.model_config

    settings: Settings
    name, version, revision = "face", 1, 1
    input = "face"
    cost = 0.11
    libraries = ("av", "ai-edge-litert", "opencv-python-headless")

    @classmethod
    def from_study(cls, study: Study) -> Self:
        return cls(cls.Settings(**Tracking.of(study.params.features).model_dump()))

    def as_params(self) -> ParamChanges:
        return self.settings.as_params()

    @property
    def methods(self) -> str:
        return (
            f"Faces were tracked at up to {self.settings.frames_per_second:g} frames a second with "
            "MediaPipe's models [mediapipe], and head pose, gaze and action units were estimated "
            "from the landmarks."
        )

    def observer(self) -> FrameObserver:
        from evimood.extractors.face.descriptors import FaceObserver

        return FaceObserver(self.context)

    def is_affected(self, requests: Sequence[Request]) -> bool:
        from evimood.extractors.face.examining import is_affected

        return is_affected(self.context, requests)


class OpenFace(_FaceColumns):
    name, version, revision = "openface", 1, 1
    input = "openface"
    cost, gibibytes = 0.001, 1.5
    libraries = ("pyarrow",)
    methods = "Head pose, gaze and action units were read from OpenFace files [baltrusaitis2018]."

    def extract(self, files: ImportedFiles) -> Rows:
        from evimood.extractors.face.openface import read_frames

        return read_frames(files)

    def is_affected(self, requests: Sequence[Request]) -> bool:
        from evimood.extractors.face.openface import is_affected

        return any(map(is_affected, requests))
