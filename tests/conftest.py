import os
import sysconfig
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import evimood

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

# dvc.yaml calls `evimood` by name.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


@pytest.fixture
def study(tmp_path):
    return evimood.init(tmp_path / "study")


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("EVIMOOD_TEST_DATA"):
        pytest.skip("EVIMOOD_TEST_DATA names no folder of real recordings")
    return Path(os.environ["EVIMOOD_TEST_DATA"])
