"""Kills `dvc repro extract` at random moments, and checks what the next run leaves.

python benchmarks/kills.py [KILLS]
"""

import hashlib
import random
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil

import evimood
from evimood.study.creating import DEMO

COMMAND = ["dvc", "repro", "extract"]


def published(study):
    files = sorted(file for file in (study / "features").rglob("*") if file.is_file())
    return {
        file.relative_to(study): hashlib.sha256(file.read_bytes()).hexdigest() for file in files
    }


def finish(study):
    """How many recordings and kinds it had to extract."""
    said = subprocess.run(COMMAND, cwd=study, capture_output=True, text=True, check=True).stdout
    return sum(map(int, re.findall(r"(\d+) extracted", said)))


def kill_after(seconds, study):
    process = psutil.Popen(COMMAND, cwd=study, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    time.sleep(seconds)
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


def main(kills=20):
    with TemporaryDirectory() as scratch:
        fresh, table = evimood.init(Path(scratch) / "fresh"), Path(scratch) / "table.csv"
        rows = pd.read_csv(DEMO / "interviews-en.csv")[:16]
        rows.assign(video=[DEMO / name for name in rows.video]).to_csv(table, index=False)
        options = {"scale": "phq8", "participant_only": True, "kinds": ["voice", "face"]}
        evimood.add("clinic", table, "table", study=fresh, **options)
        clean, started = shutil.copytree(fresh, Path(scratch) / "clean"), time.monotonic()
        total, seconds, failures = finish(clean), time.monotonic() - started, 0
        for number in range(kills):
            study = shutil.copytree(fresh, Path(scratch) / str(number))
            kill_after(moment := random.Random(number).uniform(0, seconds), study)
            kept = len(list(study.glob(".evimood/store/*/*/*.parquet")))
            redone, is_same = finish(study), published(study) == published(clean)
            failures += not is_same or kept + redone != total
            print(
                f"killed at {moment:4.1f} of {seconds:.1f} s: {kept} kept, {redone} extracted, "
                f"identical: {is_same}"
            )
    sys.exit(failures)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
