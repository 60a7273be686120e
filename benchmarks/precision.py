"""How close `features.text.precision: mixed` is to fp32, on tables with a `text` column.

python benchmarks/precision.py TABLE...
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measuring import measure
from sklearn.metrics.pairwise import paired_cosine_distances
from studies import change

import evimood


def agreement(exact, mixed):
    """After subtracting the corpus's mean, which would otherwise make any two sentences alike."""
    centre = exact.mean(axis=0)
    cosines = 1 - paired_cosine_distances(exact - centre, mixed - centre)
    return (
        f"{(cosines >= 0.99).mean():.1%} of {len(cosines)} sentences have a centred cosine of 0.99 "
        f"or more; median {np.median(cosines):.4f}, minimum {cosines.min():.2f}"
    )


def main(table, scratch):
    study, embeddings = evimood.init(scratch), []
    evimood.add("corpus", table, "table", study=study)
    for precision in "fp32", "mixed":
        change(study, {"features.text.precision": precision})
        print(f"{table.name}, {precision}: {measure('dvc', 'repro', 'extract', cwd=study)}")
        embeddings.append(np.stack(pd.read_parquet(study / "features/corpus/text").embedding))
    print(f"  {agreement(*embeddings)}")


if __name__ == "__main__":
    for path in sys.argv[1:]:
        with TemporaryDirectory() as folder:
            main(Path(path), Path(folder))
