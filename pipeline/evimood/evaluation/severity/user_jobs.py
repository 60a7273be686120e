"""Fitting a user's regressor, with its conformal interval, as a cached job."""

from evimood.datasets.visits import VisitDataset
from evimood.estimators.model_files import Parts
from evimood.evaluation.jobs import Job
from evimood.evaluation.severity.splits import Split
from evimood.evaluation.user_methods import UserMethod
from evimood.runtime.store import Store
from evimood.runtime.worker import Context
from evimood.settings.scales import Scale
from evimood.statistics.calibration import Calibration, Forecast


def user_job(method: UserMethod, split: Split, inner_folds: int, store: Store) -> Job:
    train, test = split.train, split.test.blinded()
    data = [visits.full_digest() for visits in (train, test)]
    return Job.of(
        _fit_user_method,
        *(method, train, test, inner_folds, split.seed),
        store=store,
        area="methods",
        inputs=[method.identity(), data, inner_folds, split.seed],
        cost=len(train),
    )


def user_forecast(job: Job, scale: Scale) -> Forecast:
    return Calibration(**job.read("calibration")).forecast(job.read("test")["estimate"], scale)


def _fit_user_method(
    context: Context,
    method: UserMethod,
    train: VisitDataset,
    test: VisitDataset,
    inner_folds: int,
    seed: int,
) -> Parts:
    from evimood.estimators.severity.conformal import ConformalRegressor

    regressor = ConformalRegressor(method.build(), inner_folds=inner_folds, random_state=seed)
    with method.running(context, seed):
        estimates = regressor.fit(train).uncalibrated(test)
    return {"calibration": vars(regressor.calibration_), "test": {"estimate": estimates}}
