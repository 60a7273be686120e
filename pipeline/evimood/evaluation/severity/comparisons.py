"""The test of signal, and the verdict on each comparison between two methods."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from evimood.estimators.severity.baselines import modality_method
from evimood.evaluation.severity.held_out import HeldOut
from evimood.evaluation.severity.variants import ablation_method
from evimood.settings.ablations import EVIDEP_ABLATIONS
from evimood.settings.severity import BASELINES, LOGISTIC
from evimood.statistics.significance import (
    ALPHA,
    Verdict,
    holm,
    paired_p_values,
    signal_p_values,
    verdict_of,
)

_FOLD = ["seed", "repeat", "fold"]
_FEWEST_TO_CENTRE = 4  # subjects in a fold

Pair = tuple[str, str]  # a method, and what it is compared with
Family = Sequence[Pair]  # corrected together


def pairs(methods: Iterable[str], references: Iterable[str], held_out: HeldOut) -> Family:
    """Those that were run. The logistic baseline is no rival at estimating a score."""
    known = held_out.by_method.keys() - (set() if held_out.scale.is_label else {LOGISTIC})
    return [(a, b) for a, b in product(methods, references) if a != b and {a, b} <= known]


def study_families(
    held_out: HeldOut, kinds: Iterable[str], user_methods: Sequence[str] = ()
) -> list[Family]:
    """The default method's comparisons, the other main methods', and the ablations'."""
    return [
        pairs(["evimood"], [*BASELINES, *map(modality_method, kinds)], held_out),
        [
            *pairs(["evidep", "ridge"], BASELINES, held_out),
            *pairs(user_methods, [*BASELINES, "evimood", "evidep"], held_out),
        ],
        pairs(map(ablation_method, EVIDEP_ABLATIONS), ["evidep"], held_out),
    ]


def losses(held_out: HeldOut) -> pd.DataFrame:
    """A column for each method: the absolute error, or for a label the squared one."""
    errors = {m: (rows.estimate - rows.score).abs() for m, rows in held_out.by_method.items()}
    return pd.DataFrame(errors) ** held_out.scale.error_power


def signal_tests(held_out: HeldOut) -> dict[str, float]:
    """By method, on each subject's mean estimate and mean outcome."""
    tables = held_out.by_method
    visits = next(iter(tables.values()))
    estimates = pd.DataFrame({method: rows.estimate for method, rows in tables.items()})
    # Each fold has a model of its own, and the levels of those say nothing about the subjects.
    if visits.groupby(_FOLD).subject.nunique().min() >= _FEWEST_TO_CENTRE:
        estimates -= estimates.groupby([visits[key] for key in _FOLD]).transform("mean")
    p_values = signal_p_values(
        visits.score.groupby(visits.subject).mean().to_numpy(),
        estimates.groupby(visits.subject).mean().to_numpy(),
        held_out.is_cross_validated,
    )
    return dict(zip(tables, p_values.tolist(), strict=True))


def verdicts(
    held_out: HeldOut, families: Sequence[Family], signal: Mapping[str, float]
) -> dict[Pair, tuple[float, Verdict]]:
    """With the corrected p. On noise, 5% of studies at most have any "better" in any family."""
    tested = [pair for family in families for pair in family]
    if not tested:
        return {}
    loss, subjects = losses(held_out), next(iter(held_out.by_method.values())).subject.to_numpy(str)
    gains = np.column_stack([loss[reference] - loss[method] for method, reference in tested])
    p_values = dict(zip(tested, paired_p_values(gains, subjects).tolist(), strict=True))
    corrected: dict[Pair, float] = {}
    for family in families:
        # Two methods that are compared in both directions make one test.
        by_test = holm({frozenset(pair): p_values[pair] for pair in family})
        corrected |= {pair: by_test[frozenset(pair)] for pair in family}
    signal, count = holm({method: signal[method] for method, _ in tested}), len(set(subjects))
    return {
        pair: (corrected[pair], verdict_of(gain, corrected[pair], count, signal[pair[0]] <= ALPHA))
        for pair, gain in zip(tested, gains.mean(axis=0), strict=True)
    }
