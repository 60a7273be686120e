"""Whisper's character error rate on a random sample of EATD, through a study's own stages.

python benchmarks/transcription_accuracy.py EATD_FOLDER whisper-small whisper-large-v3-turbo
"""

import random
import sys
import time
import unicodedata
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from evimood.runtime.layout import Study
from evimood.settings.params import Params
from evimood.stages import extract

ANSWERS = 24


def characters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def edit_distance(first: str, second: str) -> int:
    row = list(range(len(second) + 1))
    for i, one in enumerate(first, 1):
        above, row = row, [i]
        for j, other in enumerate(second):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + (one != other)))
    return row[-1]


def transcribe(answers: list[Path], model: str) -> pd.Series:
    with TemporaryDirectory() as name:
        folder = Path(name)
        pd.DataFrame({"subject": range(len(answers)), "audio": answers}).to_csv(folder / "a.csv")
        corpus = {"format": "table", "path": "a.csv", "participant_only": True, "kinds": ["text"]}
        params = {
            "corpora": {"sample": corpus | {"transcribe": True, "language": "zh"}},
            "features": {"transcription": {"model": model}},
        }
        extract.run(Study(folder, Params.model_validate(params)))
        rows = pd.read_parquet(folder / "features" / "sample" / "transcripts")
    return rows.groupby(rows.recording.astype(int)).text.sum()


def main(corpus: Path, models: list[str]) -> None:
    originals = sorted(path for path in corpus.glob("*/*.wav") if "_out" not in path.name)
    answers = random.Random(0).sample(originals, ANSWERS)
    references = [characters(path.with_suffix(".txt").read_text("utf-8")) for path in answers]
    for model in models:
        start = time.monotonic()
        hypotheses = transcribe(answers, model)
        errors = sum(
            edit_distance(t, characters(hypotheses.get(n, ""))) for n, t in enumerate(references)
        )
        total = sum(map(len, references))
        print(
            f"{model}: {errors / total:.1%} of {total} characters, {time.monotonic() - start:.0f} s"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2:])
