import os
import sysconfig
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import evimood
from support.quick import QuickTier

settings.register_profile(
    "repeatable",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("repeatable")

# dvc.yaml calls `evimood` by name.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only tests with no downloads or servers")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(QuickTier())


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
