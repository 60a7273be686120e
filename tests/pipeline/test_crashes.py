"""Kills, interruptions, damage and company: the features always end as a clean run leaves them."""

import runpy
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import evimood
from evimood.extractors.face.columns import DESCRIPTORS
from evimood.runtime.layout import Study
from evimood.runtime.usage import using
from support.access import refusing_access
from support.miniatures import face_file
from support.servers import free_port, have_ended, kill_tree, running, wait_until, workers_under
from support.studies import command, repro, set_params, write

KILLING = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "kills.py"))
COUNT = 120


def face_study(folder):
    evimood.init(folder)
    for n in range(COUNT):
        write(folder / "data" / f"{n}.csv", face_file(DESCRIPTORS, n, frames=200))
    rows = "".join(f"{n},{n}.csv\n" for n in range(COUNT))
    evimood.add(
        "clinic",
        write(folder / "data" / "t.csv", f"subject,openface\n{rows}"),
        "table",
        study=folder,
    )
    return folder


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    return face_study(tmp_path_factory.mktemp("fresh"))


@pytest.fixture
def study(fresh, tmp_path):
    folder = shutil.copytree(fresh, tmp_path / "study")
    set_params(folder, {"corpora.clinic.path": str(fresh / "data" / "t.csv")})
    return folder


@pytest.fixture(scope="module")
def clean_features(fresh, tmp_path_factory):
    folder = shutil.copytree(fresh, tmp_path_factory.mktemp("clean") / "study")
    set_params(folder, {"corpora.clinic.path": str(fresh / "data" / "t.csv")})
    extract(folder)
    return KILLING["published"](folder)


def extract(folder):
    return command(folder, "evimood", "stage", "extract")


def entries(folder):
    return sorted(folder.glob(".evimood/store/openface/*/*.parquet"))


@pytest.mark.parametrize(
    ("finished", "how"), [(1, signal.SIGKILL), (COUNT - 5, signal.SIGKILL), (30, signal.SIGINT)]
)
def test_after_a_kill_only_unfinished_recordings_are_repeated(study, clean_features, finished, how):
    with running(study, study / "log", "evimood", "stage", "extract") as process:
        wait_until(lambda: len(entries(study)) >= finished)
        workers = workers_under(process)
        process.send_signal(how)
        process.wait()
        wait_until(lambda: have_ended(workers), seconds=10)
    assert "Traceback" not in (study / "log").read_text()
    kept = len(entries(study))
    assert f"{COUNT - kept} extracted, {kept} reused, 0 failed" in extract(study)
    assert KILLING["published"](study) == clean_features


def test_dvc_itself_recovers_from_a_kill(study, clean_features):
    with running(study, study / "log", "dvc", "repro", "extract"):
        wait_until(lambda: entries(study))
    repro(study, "extract")
    assert KILLING["published"](study) == clean_features


def test_two_runs_share_a_store_and_its_damage_is_mended(study, clean_features):
    with ThreadPoolExecutor() as threads:
        assert all("0 failed" in said for said in threads.map(extract, [study] * 2))
    assert KILLING["published"](study) == clean_features
    flipped, cut, *_ = entries(study)
    content = bytearray(flipped.read_bytes())
    content[len(content) // 3] ^= 1
    flipped.write_bytes(content)
    cut.write_bytes(b"")
    write(study / ".evimood" / "store" / "digests.json", '{"a')
    assert f"2 extracted, {COUNT - 2} reused" in extract(study)
    assert KILLING["published"](study) == clean_features


def test_clean_spares_what_any_study_uses_and_what_is_not_its_own(study, tmp_path):
    with pytest.raises(evimood.EvimoodError, match="has not run"):
        evimood.clean(study)
    extract(study)
    store, other = study / ".evimood" / "store", evimood.init(tmp_path / "other")
    set_params(other, {"runtime.store": str(store)})
    for name in "a", "b":
        write(other / f"{name}.csv", face_file(DESCRIPTORS, 1000 + ord(name)))
    evimood.add(
        "clinic", write(other / "t.csv", "subject,openface\n1,a.csv\n2,b.csv"), "table", study=other
    )
    extract(other)
    write(other / "t.csv", "subject,openface\n1,a.csv")
    extract(other)
    notes = write(store / "mine" / "00" / "notes.txt", "not Evimood's")
    with (
        using(Study.open(study).store),
        pytest.raises(evimood.EvimoodError, match="A run is using"),
    ):
        evimood.clean(study)
    with refusing_access(other), pytest.raises(evimood.EvimoodError, match="Nothing was deleted"):
        evimood.clean(study)
    assert evimood.clean(study, dry_run=True).files == {"openface": 2}  # an entry and its checksum
    assert len(entries(study)) == COUNT + 2
    assert "Freed 2 unused files" in command(study, "evimood", "clean")
    assert len(entries(study)) == COUNT + 1
    assert notes.exists()


def test_a_dask_cluster_finishes_after_losing_a_worker(study, clean_features):
    address = f"tcp://127.0.0.1:{free_port()}"
    set_params(study, {"runtime.scheduler": address})
    local = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = ("dask", "worker", address, "--nthreads", 1, "--host", "127.0.0.1", *local)
    with (
        running(study, study / "scheduler.log", "dask", "scheduler", "--host", address, *local),
        running(study, study / "first.log", *worker) as first,
        running(study, study / "second.log", *worker) as second,
    ):
        wait_until(lambda: (study / "scheduler.log").read_text().count("Register worker") == 2)
        with running(study, study / "log", "dvc", "repro", "extract") as process:
            wait_until(
                lambda: len(entries(study)) > 10 and workers_under(first) and workers_under(second)
            )
            survivor = workers_under(second)
            kill_tree(first)
            assert len(entries(study)) < COUNT
            assert process.wait() == 0
        assert workers_under(second) == survivor  # so its models were loaded once
    assert f"{COUNT} extracted, 0 reused, 0 failed" in (study / "log").read_text()
    assert KILLING["published"](study) == clean_features
