"""Evimood beside each baseline, on the same input and the same cores.

    pip install --no-deps facenet-pytorch sentence-transformers
    python benchmarks/speed.py --eatd EATD-Corpus --videos FOLDER [--nkululeko PYTHON] [CASE...]

`--nkululeko` is the Python of an environment that has nkululeko.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import measure
from precision import agreement
from studies import change, eatd_answers, eatd_study

_VIDEOS = 12


def baseline(name, scratch, files=()):
    return measure(sys.executable, Path(__file__).with_name("baselines.py"), name, scratch, *files)


def printed(cost):
    return float(cost.said.split()[-1])


def compare(title, ours, theirs):
    print(f"{title}\n  evimood  {ours}\n  baseline {theirs}")
    print(f"  ratio    {theirs.wall / ours.wall:7.2f} x wall {theirs.cpu / ours.cpu:7.2f} x CPU")


def voice(options, scratch):
    study = eatd_study(options.eatd, scratch / "study", "voice")
    files = eatd_answers(options.eatd, ".wav")
    cold, again = (measure("dvc", "repro", "extract", cwd=study) for _ in range(2))
    theirs = baseline("voice", scratch, files)
    compare("Voice, against Silero's loop, openSMILE and librosa", cold, theirs)
    print(f"  CPU time is {cold.cpu / printed(theirs):.2f} x that of openSMILE alone")
    if options.nkululeko:
        runs = nkululeko(options.nkululeko, files, scratch)
        for title, ours, other in zip(("cold", "unchanged"), (cold, again), runs, strict=True):
            compare(f"Voice, {title}, against nkululeko", ours, other)


def nkululeko(python, files, scratch):
    speakers = [file.parent for file in files]
    scores = [float((folder / "new_label.txt").read_text()) for folder in speakers]
    table = pd.DataFrame(
        {"file": files, "speaker": [folder.name for folder in speakers], "sds": scores}
    )
    table.to_csv(scratch / "eatd.csv", index=False)
    (scratch / "eatd.ini").write_text(
        f"[EXP]\nroot = {scratch}\nname = eatd\ntype = regression\n"
        f"[DATA]\ndatabases = ['eatd']\neatd = {scratch / 'eatd.csv'}\neatd.type = csv\n"
        "eatd.split_strategy = speaker_split\ntarget = sds\nbins = [0, 53, 100]\nlabels = ['no', "
        "'yes']\n[FEATS]\ntype = ['os']\nset = eGeMAPSv02\n[MODEL]\ntype = svr\nn_jobs = 2\n"
    )
    command = (python, "-m", "nkululeko.nkululeko", "--config", scratch / "eatd.ini")
    return [measure(*command, cwd=scratch) for _ in range(2)]


def extract_videos(options, scratch, kinds):
    files = sorted(options.videos.glob("*.mp4"))[-_VIDEOS * (1 if "appearance" in kinds else 2) :]
    return files, measure("evimood", "extract", *files, "--out", scratch, "--kinds", kinds)


def face(options, scratch):
    _, ours = extract_videos(options, scratch, "face")
    frames = sum(len(pd.read_parquet(file)) for file in scratch.glob("*.face.parquet"))
    each, resnet = ours.cpu / frames, printed(baseline("resnet", scratch))
    print(f"Face descriptors\n  evimood  {ours}, {1000 * each:.1f} ms a frame")
    print(f"  that is {each / resnet:.2f} of ResNet-50's {1000 * resnet:.0f} ms")


def video(options, scratch):
    files, ours = extract_videos(options, scratch, "face,appearance")
    compare(
        "Face and appearance, against OpenCV, MTCNN and torch",
        ours,
        baseline("video", scratch, files),
    )


def text(options, scratch):
    theirs, embeddings = baseline("text", scratch, eatd_answers(options.eatd, ".txt")), []
    for precision in "fp32", "mixed":
        study = eatd_study(options.eatd, scratch / precision, "text")
        change(study, {"features.text.precision": precision})
        ours = measure("dvc", "repro", "extract", cwd=study)
        compare(f"Text in {precision}, against sentence-transformers", ours, theirs)
        embeddings.append(np.stack(pd.read_parquet(study / "features/eatd/text").embedding))
    print(f"  {agreement(*embeddings)}")


def training(options, scratch):
    names = ("evimood", "stock", "equal-dropout")
    costs = [baseline("training_step", scratch, [name]) for name in names]
    ours = costs[0]
    print("An EviDep training step, against nn.TransformerEncoder")
    for name, cost in zip(names, costs, strict=True):
        print(
            f"  {name:14}{printed(cost):5.2f} s a step, {printed(cost) / printed(ours):.2f} x; "
            f"whole process {cost}"
        )


if __name__ == "__main__":
    cases = {case.__name__: case for case in (voice, face, video, text, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    for option in "--eatd", "--videos", "--nkululeko":
        parser.add_argument(option, type=lambda path: Path(path).absolute())
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    options = parser.parse_args()
    for name in options.cases or cases:
        with TemporaryDirectory() as scratch:
            cases[name](options, Path(scratch))
