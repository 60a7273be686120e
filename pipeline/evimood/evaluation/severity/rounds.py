"""Every method's fits on one split, and their forecasts once the jobs have run."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from evimood.estimators.severity.baselines import LinearInputs
from evimood.estimators.severity.ensemble import Ensemble
from evimood.estimators.severity.evidep import EviDepRegressor
from evimood.estimators.severity.outputs import network_forecast
from evimood.estimators.severity.stacked import EvimoodRegressor
from evimood.evaluation.jobs import Job
from evimood.evaluation.severity import missing_input
from evimood.evaluation.severity.encoder_jobs import EncoderFit
from evimood.evaluation.severity.held_out import Columns, network_details
from evimood.evaluation.severity.interval_baselines import interval_forecast
from evimood.evaluation.severity.network_jobs import NetworkFit
from evimood.evaluation.severity.splits import Split
from evimood.evaluation.severity.user_jobs import user_forecast, user_job
from evimood.evaluation.severity.variants import DETERMINISTIC, variants
from evimood.evaluation.user_methods import UserMethod
from evimood.extractors.appearance.choosing import Backbone
from evimood.runtime.store import Store
from evimood.settings.severity import SeveritySettings
from evimood.statistics.calibration import Forecast

_WITH_INPUT_REMOVED = ("evidep", DETERMINISTIC)


class Round:
    def __init__(
        self,
        split: Split,
        settings: SeveritySettings,
        store: Store,
        methods: Mapping[str, UserMethod],
        backbone: Backbone | None,
        is_saved: bool,
    ) -> None:
        """With a `backbone`, each network fine-tunes it. A split may have nothing to test."""
        self.split, self._settings, self._store = split, settings, store
        self._backbone, self._is_saved, self._test = backbone, is_saved, split.test.blinded()
        self._regressor = EvimoodRegressor.from_settings(settings, split.seed)
        members = list(self._regressor.members(split.train))
        self.members = [self._fit(*member) for member in members]
        self.variants: dict[str, NetworkFit] = {}  # by method, from `evidep` on
        self.user_jobs: dict[str, Job] = {}  # by method
        if not len(split.test):
            return
        # Where a corpus has a development split as well, the paper's model validates on it.
        first, is_validation = members[0]
        if 0 < (is_dev := (split.train.table.split == "dev").to_numpy(bool)).mean() < 1:
            is_validation = is_dev
        for method, varied in variants(settings).items():
            estimator = EviDepRegressor.from_settings(varied, first.random_state)
            self.variants[method] = self._fit(estimator, is_validation)
        for name, user_method in methods.items():
            self.user_jobs[name] = user_job(user_method, split, settings.inner_folds, store)

    @property
    def network_fits(self) -> list[NetworkFit]:
        return [*self.members, *self.variants.values()]

    @property
    def missing_input_jobs(self) -> list[Job]:
        if not (self._settings.missing_rates and self.variants):
            return []
        fits = [*self.members, *map(self.variants.__getitem__, _WITH_INPUT_REMOVED)]
        return [self._reduced_summaries, *map(missing_input.outputs_job, fits)]

    @cached_property
    def ensemble(self) -> Ensemble:
        outputs = [fit.job.read("validation") for fit in self.members]
        return self._regressor.stack(self.split.train, outputs)

    def forecasts(self) -> tuple[dict[str, Forecast], Columns]:
        """By method, and the networks' further outputs."""
        members = [fit.job.read("test") for fit in self.members]
        stacked = self.ensemble.forecasts(members, self._test_inputs)
        single = {
            method: interval_forecast(
                method, fit.job.read("test"), fit.job.read("validation"), fit.validation
            )
            for method, fit in self.variants.items()
        }
        users = {name: user_forecast(job, self._test.scale) for name, job in self.user_jobs.items()}
        main = {"evimood": stacked["evimood"], "evidep": single["evidep"]}
        details = network_details(
            members, self.variants["evidep"].job.read("test"), self._test.kinds
        )
        return main | users | stacked | single, details

    def forecasts_with_input_removed(self, rate: float) -> dict[str, Forecast]:
        members = [missing_input.outputs_at(rate, fit) for fit in self.members]
        inputs = missing_input.inputs_at(rate, self._reduced_summaries, self._test_inputs)
        return self.ensemble.forecasts(members, inputs) | {
            method: network_forecast(missing_input.outputs_at(rate, self.variants[method]))
            for method in _WITH_INPUT_REMOVED
        }

    @cached_property
    def _test_inputs(self) -> LinearInputs:
        return LinearInputs.of(self._test, self.ensemble.summary_widths)

    @cached_property
    def _reduced_summaries(self) -> Job:
        return missing_input.summaries_job(self._test, self._store)

    def _fit(self, estimator: EviDepRegressor, is_validation: np.ndarray) -> NetworkFit:
        sides = self.split.train[~is_validation], self.split.train[is_validation], self._test
        if self._backbone is None:
            return NetworkFit(self._store, estimator, *sides)
        encoder = EncoderFit(
            self._store,
            self._backbone,
            self._settings.fine_tuning,
            estimator.random_state,
            sides,
            keeps_weights=self._is_saved,
        )
        return NetworkFit(self._store, estimator, *sides, encoder)
