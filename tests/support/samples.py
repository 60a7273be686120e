import numpy as np

from evimood.evaluation.sequential.samples import Sample


def sample_of(rows, labels):
    contents = np.array([row.tobytes().hex()[:32] for row in rows])
    return Sample(
        rows, labels, np.arange(len(rows)).astype(str), contents, np.empty(len(rows), object)
    )
