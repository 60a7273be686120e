"""What DVC sees of a study: its status, its versions, and what reaches a remote."""

import os
import shutil

import pandas as pd
import pytest

import evimood
from evimood.study.creating import DEMO
from evimood.study.running import run
from support.studies import TINY_TRAINING, command, repro, set_params, stages_run, write

MODEL = "models/severity/north"
VERSIONED = [f"{MODEL}/model/weights.safetensors", f"{MODEL}/summary.json", "reports/index.html"]
EXPORTS = [f"{MODEL}/model/README.md", "reports/paper/provenance.json"]


def git(folder, *words):
    return command(folder, "git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words)


def commit(folder, tag):
    git(folder, "add", "--all")
    git(folder, "commit", "--message", tag)
    git(folder, "tag", tag)


def read(folder, names):
    return [(folder / name).read_bytes() for name in names]


def edit(path, old, new):
    assert old in path.read_text()
    write(path, path.read_text().replace(old, new))


def stamps(folder, *parts):
    files = (file for part in parts for file in (folder / part).rglob("*") if file.is_file())
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def is_private(folder, file):
    return any(not path.stat().st_mode & 0o077 for path in (file, *file.parents) if path > folder)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A study at the tag `second`, which trains longer than `first` and has another experiment."""
    home = tmp_path_factory.mktemp("versions")
    folder = evimood.init(home / "study")
    set_params(folder, TINY_TRAINING)
    table = pd.read_csv(DEMO / "interviews-en.csv").drop(columns="video")
    for name, rows in ("north", table[:24]), ("south", table[24:48]):
        path = write(folder / f"{name}.csv", "")
        rows.assign(split=["train"] * 20 + ["test"] * 4).to_csv(path, index=False)
        evimood.add(name, path, "table", study=folder, scale="phq8")
    set_params(folder, {"severity.corpora": ["north"], "sequential.orders.main": ["north"]})
    repro(folder)
    commit(folder, "first")
    first = read(folder, VERSIONED + EXPORTS)
    set_params(folder, {"severity.corpora": ["north", "south"], "severity.training.updates": 4})
    said = repro(folder)
    commit(folder, "second")
    return folder, first, said


@pytest.fixture
def study(history, tmp_path):
    """A copy. Its tables have moved, which changes no feature."""
    return shutil.copytree(history[0], tmp_path / "copy")


def test_each_step_says_why_it_ran(history):
    said = history[2]
    assert stages_run(said) == {"scan", "severity", "report"}
    assert "severity@north runs because severity.training.updates changed from 3 to 4." in said
    assert "severity@south runs because there is no record of an earlier run." in said


def test_status_and_a_dry_run_see_a_changed_setting(study):
    assert "up to date" in command(study, "dvc", "status", "severity")
    set_params(study, {"severity.training.updates": 5, "corpora.south.cutoff": 9})
    assert "modified:" in command(study, "dvc", "status", "severity")
    assert stages_run(repro(study, "--dry")) == {"scan", "extract@south", "severity", "report"}


def test_an_edit_in_one_corpus_leaves_the_other_and_its_models_alone(study):
    run(study)
    untouched = ("features/north", MODEL, "models/sequential")
    before, table = stamps(study, *untouched), pd.read_csv(study / "south.csv")
    table.loc[0, "text"] = "Something else entirely."
    table.to_csv(study / "south.csv", index=False)
    said = repro(study)
    assert "extract@north" not in stages_run(said)
    assert "south: 1 extracted, 23 reused" in said
    assert "severity@south runs because the features of south changed." in said
    assert stamps(study, *untouched) == before


def test_a_checkout_restores_that_version_and_loses_nothing_of_the_users(study, history):
    run(study)
    command(study, "dvc", "commit", "--force", "models.dvc")  # DVC's links stay with the original
    mine = [f"{MODEL}/model/notes.md", "models/severity/south/notes.txt", "reports/paper/mine.tex"]
    for name in [*mine, "reports/paper/methods.tex"]:
        write(study / name, "mine")
    git(study, "checkout", "--force", "first")
    command(study, "dvc", "checkout", "--force")
    assert read(study, VERSIONED) == history[1][: len(VERSIONED)]
    assert not (study / "models/severity/south/model/weights.safetensors").exists()
    assert "up to date" in command(study, "dvc", "status", "severity")

    assert "fits run" not in repro(study)
    assert read(study, VERSIONED + EXPORTS) == history[1]
    assert set(read(study, [*mine, "reports/paper/methods.tex"])) == {b"mine"}
    assert "3 updates" in (study / "reports/paper/methods.new.tex").read_text()
    assert [path.name for path in study.glob("models/severity/south/*")] == ["notes.txt"]

    git(study, "checkout", "--force", "second")
    command(study, "dvc", "checkout")
    set_params(study, {"severity.coverage": 0.5})
    assert "severity@south runs because severity.coverage changed" in repro(study)
    if os.name != "nt":
        about_people = ("models/*/**/*", "reports/*.html", ".dvc/cache/**/*", ".evimood/**/*")
        assert all(is_private(study, file) for glob in about_people for file in study.glob(glob))


def test_a_restored_experiment_goes_when_it_leaves_the_settings(study):
    set_params(study, {"severity.corpora": ["north"]})
    repro(study, "scan")
    git(study, "checkout", "--force", "second")
    command(study, "dvc", "checkout", "--force")
    assert (study / "models/severity/south/predictions.parquet").exists()
    set_params(study, {"severity.corpora": ["north"]})
    repro(study, "scan")
    assert not (study / "models/severity/south").exists()


def test_applying_an_experiment_run_elsewhere_restores_its_model_and_report(study):
    card = write(study / EXPORTS[0], "mine")
    before = read(study, VERSIONED[1:])
    command(study, "dvc", "exp", "run", "--temp", "--name", "half", "-S", "severity.coverage=0.5")
    assert read(study, VERSIONED[1:]) == before
    command(study, "dvc", "exp", "apply", "half")
    summary, page = read(study, VERSIONED[1:])
    assert b'"nominal_coverage": 0.5' in summary
    assert b"50% interval" in page
    assert "fits run" not in repro(study)
    assert card.read_text() == "mine"


def test_a_deleted_model_is_made_again(study):
    before = read(study, VERSIONED)
    (study / VERSIONED[0]).unlink()
    assert "deleted" in command(study, "dvc", "status", "models.dvc")
    assert f"severity@north runs because {VERSIONED[0]} is missing." in repro(study)
    assert read(study, VERSIONED) == before


def test_nothing_is_pushed_until_the_user_opts_in(study, tmp_path):
    remote, origin, clone = tmp_path / "remote", tmp_path / "origin.git", tmp_path / "clone"
    command(study, "dvc", "remote", "add", "--default", "lab", remote)
    git(study, "init", "--bare", origin)
    command(study, "dvc", "exp", "save", "--name", "saved")
    command(study, "dvc", "exp", "push", "--run-cache", origin, "saved")
    command(study, "dvc", "push", "--all-commits", "--run-cache")
    assert not any(path.is_file() for path in remote.rglob("*"))

    edit(study / "dvc.yaml", "persist: true, push: false}", "persist: true, push: true}")
    command(study, "evimood", "refresh")
    commit(study, "shared")
    command(study, "dvc", "push")
    git(tmp_path, "clone", study, clone)
    command(clone, "dvc", "pull")
    command(clone, "evimood", "refresh")
    assert read(clone, VERSIONED + EXPORTS) == read(study, VERSIONED + EXPORTS)
    assert os.name == "nt" or all(is_private(clone, clone / name) for name in VERSIONED)


def test_features_can_be_pushed_too(study, tmp_path):
    command(study, "dvc", "remote", "add", "--default", "lab", tmp_path / "remote")
    edit(study / "dvc.yaml", "persist: true, push: false}", "persist: true, push: true}")
    edit(study / "dvc.yaml", "features/${key}: *unversioned", "features/${key}: *versioned")
    repro(study)
    commit(study, "shared")
    command(study, "dvc", "push")
    git(tmp_path, "clone", study, "clone")
    command(tmp_path / "clone", "dvc", "pull")
    shard = ["features/south/text/part-00000.parquet"]
    assert read(tmp_path / "clone", shard) == read(study, shard)


def test_clean_removes_a_withdrawn_subject_from_dvcs_cache_and_nothing_of_the_users(study):
    def cached():
        return [file.read_bytes() for file in study.glob(".dvc/cache/files/md5/*/*")]

    edit(study / ".gitignore", "!/dvc.lock", "!/dvc.lock\n!/notes.txt.dvc")
    for text in "earlier notes", "later notes":
        command(study, "dvc", "add", write(study / "notes.txt", text))
    table = pd.read_csv(study / "south.csv")
    subject = table.subject[0].encode()
    earlier = read(study, ["models/severity/south/model/weights.safetensors"])[0]
    assert any(subject in content for content in cached())
    table[1:].to_csv(study / "south.csv", index=False)
    run(study)
    assert not evimood.clean(study).notes
    assert not any(subject in content for content in cached())
    assert earlier not in cached()
    assert b"earlier notes" in cached()
    assert run(study) == ["scan"]


def test_run_does_what_dvc_repro_does_from_any_folder(study, monkeypatch):
    with (study / "dvc.yaml").open("a") as pipeline:
        pipeline.write(
            f"  mine:\n    cmd: git hash-object {VERSIONED[1]} > mine.txt\n"
            f"    deps: [{VERSIONED[1]}]\n    outs: [mine.txt]\n"
        )
    monkeypatch.chdir(study / "reports")
    set_params(study, {"severity.coverage": 0.5})
    assert {"severity", "report", "mine"} <= set(run(".."))
    assert (study / "mine.txt").read_text() == git(study, "hash-object", VERSIONED[1])
    assert command(study, "dvc", "status").split() == ["scan:", "always", "changed"]
    assert run("..") == ["scan"]
    assert stages_run(repro(study)) == {"scan"}
    (study / "north.csv").unlink()
    with pytest.raises(evimood.EvimoodError, match=r"corpora\.north\.path: there is no"):
        run("..")


@pytest.mark.parametrize("rest", ["", "features:\nseverity:\n  corpora:\nsequential:\n  orders:\n"])
def test_params_written_by_hand_need_only_the_corpora(study, rest):
    text = (
        "# Ours.\ncorpora:\n  renamed: {format: table, path: north.csv, scale: phq8}  # by hand\n"
        + rest
    )
    write(study / "params.yaml", text)
    assert "renamed: 0 extracted, 24 reused" in repro(study)
    assert (study / "params.yaml").read_text().startswith(text)
    assert {path.name for path in study.glob("features/*")} == {"README.md", "renamed"}
    assert not any(study.glob("models/severity/*"))
    assert stages_run(repro(study)) == {"scan"}


def test_a_corpus_that_dvc_would_overlook_is_refused(study):
    write(study / "params.yaml", "corpora:\n  2024: {format: table, path: north.csv, scale: phq8}")
    assert "Write '2024':" in command(study, "dvc", "repro", succeeds=False)
