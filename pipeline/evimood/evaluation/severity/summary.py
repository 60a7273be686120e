"""What any held-out predictions of the main methods show."""

from collections.abc import Iterable

import numpy as np

from evimood.evaluation.severity import analyses
from evimood.evaluation.severity.held_out import HeldOut
from evimood.evaluation.severity.results import HeldOutResults
from evimood.evaluation.severity.scoring import score_methods, score_subgroups
from evimood.evaluation.severity.variants import ENTANGLED
from evimood.statistics.intervals import subjects_needed

_EVIDENTIAL = ("evimood", "evidep")


def summarise_held_out(
    held_out: HeldOut,
    corpora: list[str],
    calibration_subjects: int,
    user_methods: Iterable[str] = (),
) -> HeldOutResults:
    tables, scale, level = held_out.by_method, held_out.scale, held_out.level
    tested = tables["evimood"].drop_duplicates(["subject", "visit"])
    shares = tables["evimood"].filter(regex="^share:").mean()
    return HeldOutResults(
        corpora=corpora,
        calibration_subjects=calibration_subjects,
        scale=scale,
        nominal_coverage=level,
        subjects_needed=subjects_needed(level),
        tested_subjects=tested.subject.nunique(),
        tested_visits=len(tested),
        tested_positive=None if scale.cutoff is None else int((tested.score >= scale.cutoff).sum()),
        methods=score_methods(tables, scale, level),
        subgroups={
            m: score_subgroups(tables[m], scale, level) for m in (*_EVIDENTIAL, *user_methods)
        },
        evidence_shares={
            name.removeprefix("share:"): share for name, share in shares.items() if share
        },
        error_by_uncertainty={m: analyses.error_by_uncertainty(tables[m]) for m in _EVIDENTIAL},
        densities=analyses.densities(tables["evidep"]),
        epistemic_percentiles={
            method: np.percentile(tables[method].epistemic, range(101)).tolist()
            for method in ("evidep", ENTANGLED)
            if method in tables
        },
    )
