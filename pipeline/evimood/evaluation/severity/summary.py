"""What any held-out predictions of the main methods show."""

from collections.abc import Iterable, Sequence

import numpy as np

from evimood.estimators.severity.baselines import modality_method
from evimood.estimators.severity.out_of_distribution import Screening
from evimood.evaluation.abstention import by_reason
from evimood.evaluation.severity import analyses
from evimood.evaluation.severity.comparisons import study_families
from evimood.evaluation.severity.held_out import HeldOut
from evimood.evaluation.severity.results import HeldOutResults
from evimood.evaluation.severity.scoring import score_methods, score_subgroups
from evimood.evaluation.severity.variants import ENTANGLED
from evimood.extraction.published import Features
from evimood.settings.severity import BASELINES
from evimood.statistics.intervals import subjects_needed

_EVIDENTIAL = ("evimood", "evidep")


def summarise_held_out(
    held_out: HeldOut,
    corpora: Sequence[Features],
    calibration_subjects: int,
    declined: Iterable[str | None],
    screenings: Sequence[Screening],
    user_methods: Sequence[str] = (),
) -> HeldOutResults:
    """`declined` and `screenings` cover each visit once."""
    tables, scale, level = held_out.by_method, held_out.scale, held_out.level
    tested = tables["evimood"].drop_duplicates(["subject", "visit"])
    kinds = dict.fromkeys(kind for screening in screenings for kind in screening.is_far)
    dropped = {k: sum(int(np.sum(s.dropped.get(k, 0))) for s in screenings) for k in kinds}
    references = [*BASELINES, *map(modality_method, kinds), *_EVIDENTIAL]
    return HeldOutResults(
        corpora=[corpus.name for corpus in corpora],
        calibration_subjects=calibration_subjects,
        scale=scale,
        nominal_coverage=level,
        subjects_needed=subjects_needed(level),
        tested_subjects=tested.subject.nunique(),
        tested_visits=len(tested),
        tested_positive=None if scale.cutoff is None else int((tested.score >= scale.cutoff).sum()),
        methods=score_methods(
            held_out,
            references,
            study_families(held_out, kinds, user_methods),
            corpora[-1].about.is_each_id_one_person,
        ),
        subgroups={
            m: score_subgroups(tables[m], held_out.covariates, scale, level)
            for m in (*_EVIDENTIAL, *user_methods)
        },
        declined=by_reason(declined),
        dropped={kind: count for kind, count in dropped.items() if count},
        label_means=corpora[-1].label_meaning,
        error_by_uncertainty={m: analyses.error_by_uncertainty(tables[m]) for m in _EVIDENTIAL},
        densities=analyses.densities(tables["evidep"]),
        epistemic_percentiles={
            method: np.percentile(tables[method].epistemic, range(101)).tolist()
            for method in ("evidep", ENTANGLED)
            if method in tables
        },
    )
