import numpy as np

from evimood.estimators.sequential.inputs import LabelledRows


def labelled_rows(rows, labels):
    contents = np.array([row.tobytes().hex()[:32] for row in rows])
    return LabelledRows(
        rows, labels, np.arange(len(rows)).astype(str), contents, np.empty(len(rows), object)
    )
