"""How time and memory grow with the number of recordings or corpora, and with a video's length.

python benchmarks/scale.py recordings [COUNT]
python benchmarks/scale.py joins [COUNT]
python benchmarks/scale.py video CLIP [MINUTES]
python benchmarks/scale.py corpora BASELINE

BASELINE is the `pipeline` folder of a checkout that has one `extract` stage for all corpora.
"""

import os
import sys
import time
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av
import numpy as np
import pandas as pd
import soundfile
from measuring import measure
from studies import change
from threadpoolctl import threadpool_limits

import evimood
from evimood.extractors.registry import Registry
from evimood.extractors.requests import Input, Request
from evimood.extractors.tasks import from_audio
from evimood.media.audio import RATE, open_sound
from evimood.media.sources import Source
from evimood.runtime.layout import Study
from evimood.runtime.worker import Context
from evimood.study.creating import DEMO


def short_recordings(folder, how_many):
    """Two seconds of speech each, all different."""
    study, generator = evimood.init(folder), np.random.default_rng(how_many)
    with open_sound(Source(DEMO / "videos" / "en001.mp4")) as sound:
        speech = sound[: 2 * RATE] * 0.9
    for n in range(how_many):
        soundfile.write(folder / f"{n}.wav", speech + generator.normal(0, 0.002, len(speech)), RATE)
    table = pd.DataFrame(
        {"subject": range(how_many), "audio": [f"{n}.wav" for n in range(how_many)]}
    )
    table.to_csv(folder / "table.csv", index=False)
    evimood.add("clinic", folder / "table.csv", "table", study=study, participant_only=True)
    return study


def bare_seconds(study, how_many):
    """Of the extractor alone for one recording, called in a loop."""
    voice = Registry(Study.open(study)).named("voice")

    def extract(n):
        wanted = Input((Source(study / f"{n}.wav"),))
        from_audio(Context(), [Request(voice, wanted, study / "bare" / f"{n}.parquet")])

    extract(0)
    with threadpool_limits(1):  # as in a worker; idle BLAS threads would spin
        started = time.process_time()
        for n in range(how_many):
            extract(n)
    return (time.process_time() - started) / how_many


def recordings(scratch, most="10000"):
    for how_many in int(most) // 10, int(most):
        study = short_recordings(scratch / str(how_many), how_many)
        cold = measure("dvc", "repro", "extract", cwd=study)
        print(f"{how_many} recordings\n  extraction {cold}")
        bare = how_many * bare_seconds(study, min(how_many, 1000))
        print(
            f"  against the extractor alone, CPU time is {cold.cpu / bare - 1:+.0%}, and wall time "
            f"{cold.wall * os.cpu_count() / bare - 1:+.0%} if that were shared between the cores"
        )
        print(f"  report     {measure('dvc', 'repro', cwd=study)}")
        print(f"  unchanged  {measure('dvc', 'repro', cwd=study)}")
        print(f"  data.html is {(study / 'reports' / 'data.html').stat().st_size / 1e6:.1f} MB")


def five_corpora(folder, environment):
    measure("evimood", "init", folder, "--demo", env=environment)
    names = ["diaries-es", "posts-zh", "letters-de"]
    tables = {name: {"format": "table", "path": f"demo/{name}.csv"} for name in names}
    interviews = pd.read_csv(DEMO / "interviews-en.csv").drop(columns="video")
    for name, rows in ("north", interviews[:30]), ("south", interviews[30:]):
        rows.to_csv(folder / f"{name}.csv", index=False)
        tables[name] = {"format": "table", "path": f"{name}.csv", "scale": "phq8"}
    settings = {
        "corpora": tables,
        "severity.corpora": ["north", "south"],
        "severity.folds": 2,
        "severity.inner_folds": 2,
        "severity.training.updates": 5,
        "sequential.orders.main": names,
        "sequential.trials": 1,
    }
    change(folder, settings)


def corpora(scratch, baseline, repeats="9"):
    """What a stage for each corpus costs. An unchanged run may take twice as long at most."""
    packages = {"baseline": Path(baseline).absolute(), "current": Path(evimood.__file__).parents[1]}
    environments = {name: os.environ | {"PYTHONPATH": str(p)} for name, p in packages.items()}

    def compare(title, repeats, *targets):
        costs = {name: [] for name in packages}
        for name in [*packages] * repeats:  # interleaved, so that both meet the same load
            options = {"cwd": scratch / name, "env": environments[name]}
            costs[name].append(measure("dvc", "repro", *targets, **options))
        for clock in "cpu", "wall":
            before, after = (median(getattr(c, clock) for c in runs) for runs in costs.values())
            print(
                f"{title}, {clock}: {before:.2f} s, then {after:.2f} s: {after / before:.2f} times"
            )

    for name, environment in environments.items():
        five_corpora(scratch / name, environment)
    compare("first extraction", 1, "extract")
    compare("first training and report", 1)
    compare("unchanged", int(repeats))


def files_by_pattern(folder, how_many):
    study = evimood.init(folder)
    rows = [f"patient-{n:06d},week{n % 4}" for n in range(how_many)]
    for row in rows:
        (folder / f"2026_{row.replace(',', '_')}_free.txt").touch()
    (folder / "table.csv").write_text("\n".join(["subject,visit", *rows]))
    settings = {"files": {"transcript": "*_{subject}_{visit}_{task}.txt"}, "kinds": ["face"]}
    return lambda: evimood.add("clinic", folder / "table.csv", "table", study=study, **settings)


def lines_by_turns(folder, how_many):
    study = evimood.init(folder)
    turns = (f"SPEAKER a 1 {n * 0.8:.1f} 0.7 <NA> <NA> S{n % 2} <NA> <NA>" for n in range(how_many))
    lines = (f"{n * 0.8:.1f},{n * 0.8 + 0.7:.1f},line {n}" for n in range(how_many))
    (folder / "a.rttm").write_text("\n".join(turns))
    (folder / "a.csv").write_text("\n".join(["start,end,text", *lines]))
    (folder / "table.csv").write_text("subject,transcript,turns\n1,a.csv,a.rttm")
    return lambda: evimood.add("clinic", folder / "table.csv", "table", study=study, speaker="S1")


def joins(scratch, most="50000"):
    """Ten times the input should take about ten times as long."""
    for prepare in files_by_pattern, lines_by_turns:
        seconds = []
        for how_many in int(most) // 10, int(most):
            add = prepare(scratch / f"{prepare.__name__}-{how_many}", how_many)
            started = time.process_time()
            add()
            seconds.append(time.process_time() - started)
        small, large = seconds
        print(f"{prepare.__name__}: {small:.2f} s, then {large:.2f} s: {large / small:.1f} times")


def looped(clip, path, minutes):
    """Without encoding again."""
    with av.open(path, "w") as target:
        with av.open(clip) as source:
            stream = target.add_stream_from_template(source.streams.video[0])
            length, unit = source.streams.video[0].duration, source.streams.video[0].time_base
        for turn in count():
            if turn * length * unit >= 60 * minutes:
                return path
            with av.open(clip) as source:
                for packet in (p for p in source.demux(video=0) if p.dts is not None):
                    packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                    packet.stream = stream
                    target.mux(packet)


def video(scratch, clip, longest="60"):
    for minutes in int(longest) / 10, int(longest):
        path = looped(clip, scratch / "long.mp4", minutes)
        cost = measure("evimood", "extract", path, "--out", scratch, "--kinds", "face,appearance")
        frames = len(pd.read_parquet(scratch / "long.face.parquet"))
        print(
            f"{minutes:g} min: {cost}, {cost.largest:.1f} GiB in one process, "
            f"{1000 * cost.cpu / frames:.1f} ms of CPU a frame"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        cases = {case.__name__: case for case in (recordings, joins, video, corpora)}
        cases[sys.argv[1]](Path(scratch), *sys.argv[2:])
