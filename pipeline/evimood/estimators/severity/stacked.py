"""The default method as a scikit-learn estimator."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evimood.datasets.visits import VisitDataset
from evimood.estimators.severity.ensemble import Ensemble, EnsembleInputs, fit_ensemble
from evimood.estimators.severity.evidep import EviDepRegressor, NetworkRegressor
from evimood.estimators.severity.inputs import LinearInputs
from evimood.estimators.severity.out_of_distribution import Screening
from evimood.estimators.severity.outputs import NetworkOutputs, out_of_fold
from evimood.settings.ablations import Changes
from evimood.settings.base import changed
from evimood.statistics.calibration import Forecast

# How its networks differ from `evidep`. Oversampling lifts every estimate, and the blend gets its
# interval and its detection from held-out errors, so it needs only accurate estimates.
MEMBER_CHANGES: Changes = {
    "segments.text": "answers",
    "training.oversampling": 0,
    "training.checkpoint": "error",
}


class EvimoodRegressor(NetworkRegressor):
    """The method `evimood`: an EviDep network for each inner fold, stacked with ridge regressions
    and the median. Its interval is cross-conformal. It takes the arguments of `EviDepRegressor`.
    """

    def fit(self, visits: VisitDataset, y: ArrayLike | None = None) -> Self:
        """Visits with no outcome are left out."""
        train = self._training_visits(visits, y).at_rate(self.settings.segments.steps_per_second)
        self.members_ = [
            member.fit(train[~is_held], validation=train[is_held])
            for member, is_held in self.members(train)
        ]
        self.ensemble_ = self.stack(train, [member.validation_outputs_ for member in self.members_])
        return self

    def members(
        self, train: VisitDataset, changes: Changes = MEMBER_CHANGES
    ) -> Iterator[tuple[EviDepRegressor, np.ndarray]]:
        """Each unfitted network, and which visits it validates on. They can be fitted apart."""
        folds, settings = self.folds(train), changed(self.settings, changes)
        for fold in range(self.inner_folds):
            seed = self.random_state * self.inner_folds + fold
            member = EviDepRegressor.from_settings(settings, seed)
            yield member.set_params(device=self.device), folds == fold

    def stack(self, train: VisitDataset, validation_outputs: Sequence[NetworkOutputs]) -> Ensemble:
        """The rest of the fit, from what each member gave its validation visits."""
        folds = self.folds(train)
        return fit_ensemble(out_of_fold(validation_outputs, folds), train, folds)

    def _forecast(self, visits: VisitDataset) -> Forecast:
        visits = visits.at_rate(self.settings.segments.steps_per_second)
        linear = LinearInputs.of(visits, self.ensemble_.summary_widths)
        screening = Screening.of(self.ensemble_.detectors, linear)
        networks = [member.outputs(screening.applied_to(visits)) for member in self.members_]
        return self.ensemble_.forecast(EnsembleInputs(networks, linear, screening))
