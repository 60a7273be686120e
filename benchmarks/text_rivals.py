"""What a researcher would try on MMPsy without Evimood, on the folds that Evimood was tested on.

Each is a support vector regression, whose kernel and penalty are tuned on its training subjects.
"""

from itertools import product

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

_PENALTIES = (0.1, 0.3, 1, 3, 10, 30)
_MARGINS = (0.1, 1)


def _standardised(rows, is_train):
    return StandardScaler().fit(rows[is_train]).transform(rows) / np.sqrt(rows.shape[1])


def _embeddings(visits, is_train):
    return _standardised(visits.summaries().to_numpy(), is_train)


def _answer_counts(visits, is_train):
    return _standardised(visits.table.recordings.map(len).to_numpy(float)[:, None], is_train)


def _characters(visits, is_train):
    by_subject = visits.features.manifest.fillna({"text": ""}).groupby("subject").text
    texts = by_subject.agg("\n".join)[visits.groups]
    vectoriser = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    return vectoriser.fit(texts[is_train]).transform(texts)


RIVALS = {
    "Tuned SVR on the same embeddings": _embeddings,
    "Tuned SVR on character TF-IDF": _characters,
    "Tuned SVR on the number of answers": _answer_counts,
}


def estimates(inputs_of, visits, folds):
    """For each visit, from the model that did not train on its fold."""
    result = np.empty(len(visits))
    for fold in np.unique(folds):
        is_train = folds != fold
        rows, scores = inputs_of(visits, is_train), visits.y[is_train]
        kernels = [linear_kernel(rows), *(rbf_kernel(rows, gamma=g) for g in (0.15, 0.5))]
        candidates = [
            (kernel[:, is_train], SVR(kernel="precomputed", C=penalty, epsilon=margin))
            for kernel, penalty, margin in product(kernels, _PENALTIES, _MARGINS)
        ]
        inner = KFold(4, shuffle=True, random_state=0)
        errors = [
            np.abs(cross_val_predict(svr, kernel[is_train], scores, cv=inner) - scores).mean()
            for kernel, svr in candidates
        ]
        kernel, svr = candidates[np.argmin(errors)]
        result[~is_train] = svr.fit(kernel[is_train], scores).predict(kernel[~is_train])
    return result.clip(visits.scale.low, visits.scale.high)
