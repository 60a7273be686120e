"""Reference values for every feature column, and the synthetic media that they come from.

After a deliberate change to an extractor, raise its version and write the values again:

    PYTHONPATH=tests python -m support.golden

Pictures are edited in integer arithmetic and stored losslessly, so every CPU gets the same pixels.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
import pandas as pd
import pyarrow.parquet as pq

import evimood
from support.media import demo_video, write_video

REFERENCE_FILE = Path(__file__).parents[1] / "extractors" / "golden.json"
SAMPLES = "voice", "face", "openface", "appearance", "text"
_SIZE = 192  # of the demo's pictures
# A plain face leaves over a third of ResNet's outputs at zero. Between them, these scenes activate
# the outputs: at the default settings, or else with the inputs amplified.
_SCENE_SEEDS = [
    *(3, 9, 24, 31, 50, 77, 89, 104, 120, 136, 174, 196, 203, 209, 211, 225, 227, 243, 255, 307),
    *(389, 390, 401, 444, 451, 468, 474, 476, 527, 535, 541, 637, 642, 709, 729, 731, 856, 861),
    *(877, 882, 903, 1046, 1083, 1142, 1159),
]
_AMPLIFIED = "features: {appearance: {deviation: [10, 10, 10]}}"
_TRANSCRIPT = """WEBVTT

00:01.000 --> 00:03.000
<v Participant>Lately I sleep badly. 我很累。

00:04.500 --> 00:09.000
<v Participant>Me río mucho con mis amigos, und am Wochenende gehe ich gern spazieren!
"""
_ACTION_UNITS = 1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 28, 45


@dataclass(frozen=True)
class Features:
    version: int  # of the extractor
    tables: list[pd.DataFrame]  # with a column for each dimension of an embedding

    def column(self, name):
        """Its values in each table."""
        return [table[name].to_numpy(float) for table in self.tables]


def extract_sample(sample, folder):
    """The features of one of SAMPLES, through the public API alone."""
    match sample:
        case "voice":
            extractions = [_extract([demo_video()], folder, "voice")]
        case "face":
            video = write_video(folder / "face.mkv", _expressive_frames())
            extractions = [_extract([video], folder, "face")]
        case "openface":
            extractions = [_extract([file], folder, "face") for file in _openface_files(folder)]
        case "appearance":
            videos = [write_video(folder / f"{seed}.mkv", [_scene(seed)]) for seed in _SCENE_SEEDS]
            videos.append(write_video(folder / "plain.mkv", _demo_frames(1)[:10]))
            params = folder / "params.yaml"
            params.write_text(_AMPLIFIED, encoding="utf-8")
            extractions = [
                _extract(videos, folder / "default", "appearance"),
                _extract(videos, folder / "amplified", "appearance", params=params),
            ]
        case "text":
            transcript = folder / "words.vtt"
            transcript.write_text(_TRANSCRIPT, encoding="utf-8")
            extractions = [_extract([transcript], folder, "text")]
    recipe = json.loads(pq.read_schema(extractions[0][0]).metadata[b"evimood.recipe"])
    return Features(recipe["version"], [_table(outputs) for outputs in extractions])


def summarise(features):
    """In the form of the reference file."""
    return {
        "version": features.version,
        "rows": [len(table) for table in features.tables],
        "columns": {name: statistics(name, features.column(name)) for name in features.tables[0]},
    }


def statistics(name, values_by_table):
    """The signed numbers that stand for one column. NaN where it has no values.

    For each table, the mean of each third of the rows. Then, unless the column is a dimension of
    an embedding, each table's standard deviation.
    """
    thirds = [third for values in values_by_table for third in np.array_split(values, 3)]
    means = [np.nan if np.isnan(third).all() else np.nanmean(third) for third in thirds]
    spreads = [] if _is_dimension(name) else [pd.Series(v).std() for v in values_by_table]
    return np.array(means + spreads)


class Reference:
    """What one sample's features should be."""

    def __init__(self, sample, summary):
        self.sample, self.version, self.rows = sample, summary["version"], summary["rows"]
        self.columns = {name: np.array(cells, float) for name, cells in summary["columns"].items()}
        self._dimensions = [name for name in self.columns if _is_dimension(name)]
        self._embedding = np.array([self.columns[name] for name in self._dimensions])

    def differences(self, summary):
        """How a summary departs from this one. Empty if they agree."""
        if summary["rows"] != self.rows:
            return [f"{summary['rows']} rows, not {self.rows}"]
        if list(summary["columns"]) != list(self.columns):
            return ["the names or the order of the columns"]
        return [name for name, cells in summary["columns"].items() if not self.accepts(name, cells)]

    def accepts(self, name, actual):
        """Whether these `statistics` pass for those of the column `name`."""
        expected = self.columns[name]
        if not np.allclose(actual, expected, 1e-3, self._tolerance(name), equal_nan=True):
            return False
        # Weak dimensions are all within tolerance of each other, and of zero.
        return not _is_dimension(name) or self.nearest_dimension(actual) == name

    def nearest_dimension(self, actual):
        return self._dimensions[np.linalg.norm(self._embedding - actual, axis=1).argmin()]

    def _tolerance(self, name):
        """Room for the arithmetic of another CPU.

        For video that is far more than a rounding error. The face is cropped to whole grey
        levels, and each frame's crop depends on the landmarks in the frame before.
        """
        if _is_dimension(name):
            return {"appearance": 0.03, "text": 0.001}[self.sample]
        if self.sample == "openface" or name in {"time", "success", "sentence", "tokens"}:
            return 1e-4
        spread = np.nan_to_num(self.columns[name][-1])
        if self.sample == "voice":
            return 0.02 * spread
        if name.endswith("_c"):
            return 0.11  # one frame in each third, whose intensity is near the threshold
        return 0.1 * spread + (0.04 if name.endswith("_r") else 0.001)


def read_reference():
    return json.loads(REFERENCE_FILE.read_text(encoding="utf-8"))


def _is_dimension(name):
    return name.isdigit()


def _extract(files, folder, kind, **options):
    extracted = evimood.extract(files, folder / "out", kinds=[kind], **options)
    assert [one.status for one in extracted] == ["ok"] * len(files), extracted
    return [one.output for one in extracted]


def _table(outputs):
    table = pd.concat(map(pd.read_parquet, outputs), ignore_index=True).drop(columns="recording")
    if "embedding" in table:
        table = table.join(pd.DataFrame(np.stack(table.pop("embedding"))).rename(columns=str))
    return table


def _openface_files(folder):
    """One file of OpenFace 2, and CLNF's pose and gaze files. Every column has its own values."""
    pose = ["Tx", "Ty", "Tz", "Rx", "Ry", "Rz"]
    headers = {
        "openface.csv": [
            *(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"),
            *("gaze_angle_x", "gaze_angle_y"),
            *(f"pose_{name}" for name in pose),
            *(f"AU{unit:02d}_r" for unit in _ACTION_UNITS if unit != 28),
            *(f"AU{unit:02d}_c" for unit in _ACTION_UNITS),
        ],
        "clnf_pose.txt": pose,
        "clnf_gaze.txt": [f"{axis}_{eye}" for eye in ("0", "1", "h0", "h1") for axis in "xyz"],
    }
    random, frames = np.random.RandomState(1), np.arange(40)
    for file, names in headers.items():
        columns = {"frame": frames + 1, "timestamp": frames / 10}
        columns |= {"confidence": random.uniform(0.8, 1, 40), "success": 1 * (frames != 7)}
        for name in names:
            if name.endswith("_c"):
                columns[name] = random.randint(0, 2, 40)
            elif name.endswith("Tz"):
                columns[name] = random.uniform(590, 610, 40)
            else:
                columns[name] = random.uniform(0 if name.endswith("_r") else -1, 1, 40)
        pd.DataFrame(columns).to_csv(folder / file, index=False, float_format="%.3f")
        yield folder / file


@cache
def _demo_frames(person):
    """FFmpeg's conversion to RGB rounds differently on different CPUs, and OpenCV's does not."""
    with av.open(str(demo_video(person))) as container:
        planes = [frame.to_ndarray() for frame in container.decode(video=0)]
    return [cv2.cvtColor(yuv, cv2.COLOR_YUV2RGB_I420) for yuv in planes]


def _expressive_frames():
    """The demo's faces never move some action units, so these frames add the missing cues."""
    frames = np.array(_demo_frames(3))
    frames[2:6, :, ::5] = frames[2:6, :, ::5] // 6 * 5  # wrinkles
    frames[20:23, :68] = frames[20:23, :68] // 3 * 2  # a shaded forehead, as under raised brows
    frames[26:32] = frames[26:32, np.r_[:120, 120 + np.arange(72) * 2 // 3]]  # a dropped jaw
    for span in np.s_[9:14], np.s_[32:36]:  # the same, without parting the lips
        frames[span] = frames[span, np.r_[:116, [116] * 7, 116:185]]
    frames[33:38, :, ::5] = frames[33:38, :, ::5] // 4 * 3  # stripes, which lower the confidence
    wider = 96 + (np.arange(_SIZE) - 96) * 3 // 4
    frames[14:19, 104:] = frames[14:19, 104:][:, :, wider]  # a broad smile
    return [*frames, *np.full_like(frames[:3], 128)]  # and then no face


def _scene(seed):
    """A demo face, tinted by and set against a random pattern of blocks or stripes."""
    random = np.random.RandomState(seed)  # unlike a Generator's, its stream never changes
    height, width = random.choice([1, 2, 3, 5, 8, 13, 21, _SIZE], 2)
    colours = random.randint(0, 256, (_SIZE, _SIZE, random.choice([1, 3])))
    y, x = np.indices((_SIZE, _SIZE))
    pattern = colours[y // height, (x + random.randint(-1, 2) * y) % _SIZE // width]
    is_face = 9 * (x - 96) ** 2 + 6 * (y - 105) ** 2 < 9 * 36**2
    face = (4 * _demo_frames(seed % 60 + 1)[0].astype(int) + pattern) // 5
    return np.where(is_face[..., None], face, pattern).astype(np.uint8)


def _as_json(summaries):
    """A line for each named column, and for every eight dimensions, to four significant digits."""
    samples = []
    for sample, summary in summaries.items():
        cells = ""
        for name, numbers in summary["columns"].items():
            rounded = np.array(numbers, float).round(4 if _is_dimension(name) else 6) + 0.0
            texts = ["null" if np.isnan(number) else f"{number:.4g}" for number in rounded]
            starts_line = not _is_dimension(name) or int(name) % 8 == 0
            cells += ("\n" if starts_line else "") + f'"{name}":[{",".join(texts)}],'
        heading = f'"version": {summary["version"]}, "rows": {summary["rows"]}'
        samples.append(f'"{sample}": {{{heading}, "columns": {{{cells.rstrip(",")}}}}}')
    return "{\n" + ",\n".join(samples) + "\n}\n"


def main():
    """Rewrites the samples whose version has changed, and those that the file lacks."""
    summaries = read_reference() if REFERENCE_FILE.exists() else {}
    for sample in SAMPLES:
        with TemporaryDirectory() as folder:
            actual = summarise(extract_sample(sample, Path(folder)))
        if sample not in summaries or summaries[sample]["version"] != actual["version"]:
            summaries[sample] = actual
        elif changed := Reference(sample, summaries[sample]).differences(actual):
            raise SystemExit(
                f"{sample} has changed in {', '.join(changed[:5])}, but its version has not. Raise "
                f"it. If only the sample's media changed, delete {REFERENCE_FILE.name} first."
            )
    REFERENCE_FILE.write_text(_as_json(summaries), encoding="utf-8")


if __name__ == "__main__":
    main()
