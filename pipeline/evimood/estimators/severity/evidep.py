"""EviDep as a scikit-learn estimator. It loads torch only to fit or predict."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evimood.datasets.visits import VisitDataset
from evimood.estimators.conventions import Options, checked_settings
from evimood.estimators.severity.base import VisitRegressor
from evimood.estimators.severity.outputs import NetworkOutputs, network_forecast
from evimood.settings.severity import SeveritySettings
from evimood.statistics.calibration import Forecast


class NetworkRegressor(VisitRegressor):
    """The arguments that one EviDep network and an ensemble of them both take."""

    def __init__(
        self,
        segments: Options = None,
        network: Options = None,
        training: Options = None,
        coverage: float = 0.9,
        inner_folds: int = 4,
        random_state: int = 0,
        device: str = "auto",
    ) -> None:
        self.segments, self.network, self.training = segments, network, training
        self.coverage, self.inner_folds = coverage, inner_folds
        self.random_state, self.device = random_state, device

    @classmethod
    def from_settings(cls, settings: SeveritySettings, random_state: int) -> Self:
        sections = settings.model_dump(
            include={"segments", "network", "training", "coverage", "inner_folds"}
        )
        return cls(**sections, random_state=random_state)

    @property
    def settings(self) -> SeveritySettings:
        arguments = self.get_params()
        keys = arguments.keys() & SeveritySettings.model_fields.keys()
        return checked_settings(SeveritySettings, **{key: arguments[key] for key in keys})


class EviDepRegressor(NetworkRegressor):
    """One EviDep network with its evidential interval, as in the paper: the method `evidep`.

    Parameters
    ----------
    segments, network, training
        Any keys of those sections of `severity` in params.yaml. The rest keep their defaults.
    coverage
        The share of scores that `predict_interval` aims to hold. The interval is the network's
        Student-t, which nothing calibrates; `cross_validate` gives a conformal one.
    inner_folds
        One in this many training subjects is set aside to choose the checkpoint.
    random_state
        With the same one, a fit on a CPU repeats exactly.
    device
        auto, cpu, cuda or mps.

    Examples
    --------
    >>> train, test = visits[:30], visits[30:]
    >>> model = evimood.EviDepRegressor(network={"width": 8}, training={"updates": 10})
    >>> model.fit(train).predict(test).shape, model.predict_interval(test).shape
    ((10,), (10, 2))
    """

    def fit(
        self,
        visits: VisitDataset,
        y: ArrayLike | None = None,
        validation: VisitDataset | None = None,
    ) -> Self:
        """Visits with no outcome are left out. With `validation`, none is set aside."""
        from evimood.estimators.repeatable import repeatable
        from evimood.estimators.severity.training import Trainer

        settings, train = self.settings, self._training_visits(visits, y)
        if validation is None:
            is_set_aside = self.folds(train) == 0
            train, validation = train[~is_set_aside], train[is_set_aside]
        rate = settings.segments.steps_per_second
        train, validation = train.at_rate(rate), validation.labelled().at_rate(rate)
        with repeatable(self.device, self.random_state) as device:
            trainer = Trainer(train, validation, settings, self.random_state, device)
            self.best_checkpoint_, self.validation_outputs_ = trainer.run()
        self.network_ = trainer.network
        # For each checkpoint: the update, the training and validation losses, and the MAE.
        self.curve_ = np.array(trainer.history.curve)
        return self

    def outputs(self, visits: VisitDataset) -> NetworkOutputs:
        from evimood.estimators.repeatable import repeatable

        with repeatable(self.device) as device:
            rate = self.network_.settings.segments.steps_per_second
            self.network_.module.to(device)
            return self.network_.outputs(visits.at_rate(rate).timelines())

    def _forecast(self, visits: VisitDataset) -> Forecast:
        return network_forecast(self.outputs(visits))
