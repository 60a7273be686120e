"""How well the computed `face` columns agree with OpenFace 2.

python benchmarks/face_agreement.py FOLDER... [--skip NAME ...]

Each OpenFace CSV under the folders is compared with the video of the same name. `--skip` leaves
out videos, such as those that constants were set on.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import evimood
from evimood.extractors.face.columns import DESCRIPTORS, INTENSITIES, PRESENCES

ANGLES = ["pose_Rx", "pose_Ry", "pose_Rz", "gaze_angle_x", "gaze_angle_y"]
VIDEO_SUFFIXES = {".mp4", ".mov", ".mkv", ".avi", ".wmv"}


def face_tables(files: list[Path]) -> list[pd.DataFrame]:
    with TemporaryDirectory() as folder:
        return [
            pd.read_parquet(result.output) for result in evimood.extract(files, folder, ["face"])
        ]


def per_video_r(ours: pd.Series, theirs: pd.Series) -> float:
    """NaN where the reference does not vary, and 0 where ours is null or constant."""
    if theirs.nunique() < 2:
        return np.nan
    return ours.corr(theirs) if ours.nunique() > 1 else 0.0


def column_agreement(pairs: list[tuple[pd.Series, pd.Series]], name: str) -> dict[str, float]:
    given = [(ours, theirs) for ours, theirs in pairs if theirs.notna().any()]
    ours, theirs = (pd.concat(side, ignore_index=True) for side in zip(*given, strict=True))
    means = pd.DataFrame([[column.mean() for column in pair] for pair in given])
    row = {
        "r": pd.Series([per_video_r(*pair) for pair in given]).median(),
        "r of means": per_video_r(means[0], means[1]),
    }
    is_known = ours.notna() & theirs.notna()
    if name in ANGLES:
        error = np.degrees(ours - theirs)
        row |= {"MAE, degrees": error.abs().mean(), "bias, degrees": error.mean()}
    if name in PRESENCES:
        row["F1"] = f1_score(theirs[is_known], ours[is_known]) if is_known.any() else 0.0
    return row


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--skip", nargs="*", default=[])
    options = parser.parse_args()
    files = sorted(file for folder in options.folders for file in folder.rglob("*"))
    videos = {file.stem: file for file in files if file.suffix in VIDEO_SUFFIXES}
    wanted = videos.keys() - set(options.skip)
    references = [file for file in files if file.suffix == ".csv" and file.stem in wanted]

    pairs, detected = [], []
    computed = face_tables([videos[file.stem] for file in references])
    for ours, imported in zip(computed, face_tables(references), strict=True):
        theirs = pd.merge_asof(ours[["time"]], imported, on="time", direction="nearest")
        detected += ours.success[theirs.success == 1].tolist()
        both = (ours.success == 1) & (theirs.success == 1)
        pairs.append((ours[both], theirs[both]))
    table = pd.DataFrame(
        {n: column_agreement([(a[n], b[n]) for a, b in pairs], n) for n in DESCRIPTORS}
    ).T
    print(table.to_string(float_format="{:.2f}".format, na_rep=""))
    recall = np.mean(detected)
    print(f"{len(pairs)} videos; a face in {recall:.2%} of the frames where OpenFace has one")
    medians = table.loc[INTENSITIES, ["r", "r of means"]].median()
    print(
        f"Over the 17 intensities: median r {medians.iloc[0]:.2f}, of means {medians.iloc[1]:.2f}"
    )


if __name__ == "__main__":
    main()
