"""Importing the files of OpenFace 2, and the three CLNF files of DAIC-WOZ, by column name."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import Any

import numpy as np
import pandas as pd

from evimood.errors import DamagedInputError
from evimood.extractors.face.columns import (
    DESCRIPTORS,
    GAZE,
    GAZE_VECTORS,
    INTENSITIES,
    PRESENCES,
    SCHEMA,
)
from evimood.extractors.face.openface_people import has_positions, moves_smoothly, one_person
from evimood.extractors.face.pose import gaze_angles
from evimood.extractors.requests import Request
from evimood.extractors.tasks import ImportedFiles
from evimood.media import limits
from evimood.media.sources import Source
from evimood.settings.corpora import WHOLE_PICTURE, Area

_LEADING = ["frame", "face_id", "timestamp", "confidence", "success"]
_CLNF_POSE = {name: f"pose_{name}" for name in ("Tx", "Ty", "Tz", "Rx", "Ry", "Rz")}
_CLNF_GAZE = {f"{axis}_{eye}": f"gaze_{eye}_{axis}" for eye in (0, 1) for axis in "xyz"}
_NOT_NUMBERS = ["-1.#IND", "1.#IND", "1.#INF", "-1.#INF", "1.#QNAN", "-nan(ind)", "nan(ind)"]
_NOT_IN_REGION = "none is within face_region. Check that it names the participant's side"
_BUFFER_BYTES = 2**16  # several rows of the widest files


def read_frames(files: ImportedFiles) -> dict[str, np.ndarray]:
    """The participant's rows."""
    frames, warning = _participant_frames(files.sources, files.area)
    for start, end in files.skipped:
        frames.loc[frames.time.between(start, end), "success"] = 0
    frames.loc[frames.success == 0, DESCRIPTORS] = np.nan
    if not frames.success.any():
        warning = None if files.area == WHOLE_PICTURE else _NOT_IN_REGION
    if warning:
        files.warn(warning)
    return {name: frames[name].to_numpy() for name in SCHEMA.names}


def is_affected(request: Request) -> bool:
    """Whether an entry from before revision 1 may differ from what `read_frames` gives."""
    columns = ["time", "success", "pose_Tx", "pose_Ty", "pose_Tz"]
    stored = pd.read_parquet(request.entry, columns=columns)
    if request.input.area != WHOLE_PICTURE or stored.time.nunique() < 2:
        return True
    for source in request.input.sources:
        with _opened(source) as (_, file):
            # Only one face_id was stored, so any other shows as rows that were left out.
            if sum(not line.isspace() for line in file) > len(stored):
                return True
    return not moves_smoothly(stored[stored.success == 1])


def _participant_frames(sources: tuple[Source, ...], area: Area) -> tuple[pd.DataFrame, str | None]:
    tables = {source: _read(source) for source in sources}
    # Of CLNF's three files, the one with the pose decides for all.
    deciding = max(sources, key=lambda source: has_positions(tables[source], area))
    with deciding.blamed():
        tables[deciding], warning = one_person(tables[deciding], area)
    return _joined(list(tables.values())), warning


@contextmanager
def _opened(source: Source) -> Iterator[tuple[list[str], BufferedReader]]:
    """The names in the header, and the file at its first row."""
    raw: Any
    with source.open(limits.OPENFACE_BYTES) as (raw, _), BufferedReader(raw, _BUFFER_BYTES) as file:
        first_line = file.readline(2**20).decode("utf-8-sig", "replace")
        header = [name.strip() for name in first_line.split(",")]
        if any(row.rstrip(b", ").count(b",") >= len(header) for row in file.peek().splitlines()):
            raise DamagedInputError(
                "its rows have more commas than its header, as when numbers are written with "
                "decimal commas. Give the comma-separated file with decimal points that OpenFace "
                "writes when the computer's number format is English"
            )
        yield header, file


def _read(source: Source) -> pd.DataFrame:
    with _opened(source) as (header, file):
        names = _column_names(header)
        try:
            table = pd.read_csv(
                file,
                names=header,
                usecols=[*names, header[-1]],
                dtype="float64",
                skipinitialspace=True,
                na_values=_NOT_NUMBERS,
                index_col=False,
            )
        except ValueError:
            raise DamagedInputError(
                "some of its cells are not plain numbers. Use the file as OpenFace wrote it"
            ) from None
        table = table.dropna(how="all")
        if table.empty or _ends_mid_row(table, header[-1]):
            raise DamagedInputError("it is cut off. Copy it again, or run OpenFace again")
        limits.refuse_duration(table.timestamp.max())
        table = table[list(names)].rename(columns=names).replace([np.inf, -np.inf], np.nan)
        _refuse_untimed(table)
    return table.dropna(subset="timestamp")


def _column_names(header: list[str]) -> dict[str, str]:
    """Those of the file's columns that are wanted, and their names in `face`."""
    # In OpenFace 2, x_0 is a landmark. Only a CLNF gaze file, which has x_h0 too, means gaze.
    aliases = _CLNF_POSE | (_CLNF_GAZE if "x_h0" in header else {})
    named = {name: aliases.get(name, name) for name in header}
    names = {old: new for old, new in named.items() if new in {*_LEADING, *DESCRIPTORS}}
    if not {"timestamp", "success"} <= names.keys() or not set(DESCRIPTORS) & set(names.values()):
        raise DamagedInputError(
            "it lacks timestamp, success, or any pose, gaze or action unit column. "
            "Give the comma-separated file that OpenFace wrote for a video"
        )
    return names


def _ends_mid_row(table: pd.DataFrame, last_column: str) -> bool:
    final = table.iloc[-1]
    is_blank = table[last_column].isna()
    return bool(is_blank.iloc[-1] and not is_blank.all() and final.success != 0)


def _refuse_untimed(table: pd.DataFrame) -> None:
    if "frame" in table:
        frames = table.frame.nunique()
    else:
        frames = table.face_id.value_counts().max() if "face_id" in table else len(table)
    if table.timestamp.nunique() < min(frames, 2):
        raise DamagedInputError(
            "every timestamp is the same or blank, as when OpenFace reads a folder of images. "
            "Run OpenFace on the video itself, or fill the timestamp column with seconds"
        )


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    key = "frame" if all("frame" in table for table in tables) else "timestamp"
    indexed = [table.drop_duplicates(key).set_index(key, drop=False) for table in tables]
    stacked = pd.concat(indexed).reindex(columns=[*_LEADING, *DESCRIPTORS]).groupby(level=0)
    frames = stacked.first().assign(success=(stacked.success.min() == 1).astype(np.int8))
    # A value outside its range is a tracker's mark for a failure, such as -100.
    frames[INTENSITIES] = frames[INTENSITIES].where(frames[INTENSITIES] > -10)
    frames[PRESENCES] = frames[PRESENCES].where(frames[PRESENCES].isin([0, 1]))
    derived = gaze_angles(*np.hsplit(frames[GAZE_VECTORS].to_numpy(), 2))
    frames[GAZE[-2:]] = frames[GAZE[-2:]].where(frames[GAZE[-2:]].notna(), derived)
    return frames.rename(columns={"timestamp": "time"}).reset_index(drop=True).sort_values("time")
