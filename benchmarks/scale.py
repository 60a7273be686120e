"""How time and memory grow with the number of recordings, and with the length of one video.

python benchmarks/scale.py recordings [COUNT]
python benchmarks/scale.py video CLIP [MINUTES]
"""

import os
import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
import pandas as pd
import soundfile
from measuring import measure
from threadpoolctl import threadpool_limits

import evimood
from evimood.extractors import voice
from evimood.extractors.recipes import feature_recipes
from evimood.extractors.requests import Input, Request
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
    evimood.add("own", folder / "table.csv", "table", study=study, participant_only=True)
    return study


def bare_seconds(study, how_many):
    """Of the extractor alone for one recording, called in a loop."""
    recipe = feature_recipes(Study.open(study))["voice"]

    def extract(n):
        wanted = Input((Source(study / f"{n}.wav"),))
        voice.extract(Context(), Request(recipe, wanted, study / "bare" / f"{n}.parquet"))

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
                for packet in (own for own in source.demux(video=0) if own.dts is not None):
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
        {"recordings": recordings, "video": video}[sys.argv[1]](Path(scratch), *sys.argv[2:])
