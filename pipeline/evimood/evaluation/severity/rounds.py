"""Every method's fits on one split, and their forecasts once the jobs have run."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain

import numpy as np

from evimood.estimators.severity.ensemble import Ensemble, EnsembleInputs
from evimood.estimators.severity.evidep import EviDepRegressor
from evimood.estimators.severity.inputs import LinearInputs
from evimood.estimators.severity.out_of_distribution import Screening, fit_detectors
from evimood.estimators.severity.outputs import mean_output, network_forecast, out_of_fold
from evimood.estimators.severity.stacked import EvimoodRegressor
from evimood.evaluation.abstention import short_amounts, too_far, too_little
from evimood.evaluation.jobs import Job
from evimood.evaluation.severity import missing_input
from evimood.evaluation.severity.covariate_baseline import covariate_baseline
from evimood.evaluation.severity.encoder_jobs import EncoderFit
from evimood.evaluation.severity.held_out import Columns, density_parameters
from evimood.evaluation.severity.interval_baselines import interval_forecast
from evimood.evaluation.severity.network_jobs import NetworkFit
from evimood.evaluation.severity.splits import Split
from evimood.evaluation.severity.user_jobs import user_forecast, user_job
from evimood.evaluation.severity.variants import DETERMINISTIC, variants
from evimood.evaluation.user_methods import UserMethod
from evimood.extractors.appearance.choosing import Backbone
from evimood.runtime.store import Store
from evimood.settings.ablations import INTERVAL_METHODS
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
        self._folds, known = self._regressor.folds(split.train), LinearInputs.of(split.train)
        self._test_inputs = LinearInputs.of(self._test, known.widths)
        self.screening = Screening.of(fit_detectors(known, self._folds), self._test_inputs)
        members = list(self._regressor.members(split.train))
        self.members = [self._fit(*member) for member in members]
        self.variants: dict[str, NetworkFit] = {}  # by method, from `evidep` on
        self.rivals: dict[str, list[NetworkFit]] = {}  # by interval method, one for each member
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
        for method in settings.interval_methods:
            rivals = self._regressor.members(split.train, INTERVAL_METHODS[method])
            self.rivals[method] = [self._fit(*rival) for rival in rivals]
        for name, user_method in methods.items():
            self.user_jobs[name] = user_job(user_method, split, settings.inner_folds, store)

    @property
    def network_fits(self) -> list[NetworkFit]:
        return [*self.members, *self.variants.values(), *chain(*self.rivals.values())]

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

    @property
    def untrained_networks(self) -> int:
        return sum(int(fit.job.read("history")["best"]) == 0 for fit in self.members)

    @property
    def declined(self) -> list[str | None]:
        """For each tested visit, why `predict` would give no estimate."""
        lacks = too_little(self._test, list(self.screening.is_far), short_amounts(self.split.train))
        return [little or far for little, far in zip(lacks, too_far(self.screening), strict=True)]

    def forecasts(self) -> tuple[dict[str, Forecast], Columns]:
        """By method, and the networks' further outputs."""
        members = [fit.job.read("screened") for fit in self.members]
        ours = self.ensemble.forecast(EnsembleInputs(members, self._test_inputs, self.screening))
        single = {
            method: interval_forecast(
                method, fit.job.read("test"), fit.job.read("validation"), fit.validation
            )
            for method, fit in self.variants.items()
        }
        scale = self._test.scale
        forecasts = {
            **{"evimood": ours, "evidep": single["evidep"]},
            **{name: user_forecast(job, scale) for name, job in self.user_jobs.items()},
            **self.ensemble.baselines.forecasts(self._test_inputs, scale),
            **covariate_baseline(self.split, self._folds),
            **{method: self._rival_forecast(method) for method in self.rivals},
            **single,
        }
        return forecasts, density_parameters(self.variants["evidep"].job.read("test"))

    def forecasts_with_input_removed(self, rate: float) -> dict[str, Forecast]:
        members = [missing_input.outputs_at(rate, fit) for fit in self.members]
        linear = missing_input.inputs_at(rate, self._reduced_summaries, self._test_inputs)
        inputs = EnsembleInputs(members, linear, Screening.of_nothing(linear))
        return {
            "evimood": self.ensemble.forecast(inputs),
            **self.ensemble.baselines.forecasts(linear, self._test.scale),
            **{
                method: network_forecast(missing_input.outputs_at(rate, self.variants[method]))
                for method in _WITH_INPUT_REMOVED
            },
        }

    def _rival_forecast(self, method: str) -> Forecast:
        """Like `evimood`, it has its networks' mean, and every training subject to calibrate on."""
        tests, validations = (
            [fit.job.read(part) for fit in self.rivals[method]] for part in ("test", "validation")
        )
        mean: dict[str, np.ndarray] = {
            name: mean_output(tests, name)
            for name in ("estimate", "scale", "quantiles")
            if name in tests[0]
        }
        return interval_forecast(
            method, mean, out_of_fold(validations, self._folds), self.split.train
        )

    @cached_property
    def _reduced_summaries(self) -> Job:
        return missing_input.summaries_job(self._test, self._store)

    def _fit(self, estimator: EviDepRegressor, is_validation: np.ndarray) -> NetworkFit:
        sides = self.split.train[~is_validation], self.split.train[is_validation], self._test
        if self._backbone is None:
            return NetworkFit(self._store, estimator, *sides, self.screening)
        encoder = EncoderFit(
            self._store,
            self._backbone,
            self._settings.fine_tuning,
            estimator.random_state,
            sides,
            keeps_weights=self._is_saved,
        )
        return NetworkFit(self._store, estimator, *sides, self.screening, encoder)
