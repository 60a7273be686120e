"""Evimood removes or replaces only what it wrote, and lets no stranger read it."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest

import evimood
from evimood.extractors.registry import built_in_classes
from evimood.runtime.code import PACKAGE
from evimood.runtime.store import AREAS
from evimood.study.creating import DEMO
from support.media import demo_video, write_wav
from support.miniatures import voice_of
from support.studies import TINY_TRAINING, command, repro, set_params, write

KEY = "ab" * 32
FOREIGN = [
    *("reports/paper/manuscript.tex", "reports/paper/.git/HEAD", "reports/paper/tables/mine.csv"),
    *("reports/plots/mine.csv", "reports/metrics/mine.json", "reports/notes.html"),
    *("features/clinic/my_covariates.csv", "features/clinic/text/mine.parquet"),
    *("features/clinic/face/notes.txt", "features/notes.draft/a.txt", "features/spare/notes.txt"),
    *("models/severity/keep/summary.json", "models/severity/clinic/model/notes.md"),
    *("models/sequential/main/notes.txt", "out/notes.txt", "out/.unfinished/voice/ab/mine.wav"),
    *("lab/digests.json", "lab/scratch-analysis/a.txt", "lab/running/job.lock", "lab/studies/a"),
    *(
        f"lab/{area}/{name}"
        for area in (*AREAS, *built_in_classes(), "plugins/level")
        for name in ("P1/a.csv", f"ab/{KEY}.parquet")
    ),
]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = evimood.init(tmp_path_factory.mktemp("owned"))
    set_params(folder, {**TINY_TRAINING, "runtime.store": "lab"})
    table = pd.read_csv(DEMO / "interviews-en.csv").drop(columns="video")
    first = table[:24].assign(split=["train"] * 20 + ["test"] * 4)
    for name, rows in ("clinic", first), ("spare", table[24:38]):
        rows.to_csv(folder / f"{name}.csv", index=False)
        evimood.add(name, folder / f"{name}.csv", "table", study=folder, scale="phq8")
    set_params(folder, {"severity.corpora": ["clinic"], "sequential.orders.main": ["clinic"]})
    repro(folder)
    return folder


@pytest.fixture
def study(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "copy")


def contents(paths):
    return {path: path.read_bytes() for path in paths if path.is_file()}


def append(path, text):
    return write(path, path.read_bytes() + text.encode())


@pytest.mark.parametrize("has_ledger", [True, False])
def test_every_command_leaves_foreign_files_and_edits_intact(study, has_ledger):
    if not has_ledger:  # as the first release left a study
        (study / ".evimood" / "written.json").unlink()
    paper, model = study / "reports" / "paper", "models/sequential/main/model"
    backup = shutil.copytree(study / "features" / "clinic", study / "features" / "clinic-backup")
    kept = shutil.copytree(study / "models/severity/clinic", study / "models/severity/clinic-old")
    edited = [append(paper / name, "% mine\n") for name in ("references.bib", "methods.tex")]
    edited.append(append(study / "models/severity/clinic/model/README.md", "Ours.\n"))
    planted = [write(study / name, b"\xff mine") for name in FOREIGN]
    before = contents([*planted, *edited, *backup.rglob("*"), *kept.rglob("*")])

    evimood.learn(study / model, "spare", study / "reports" / "next", study)
    page = evimood.evaluate(study / model, "spare", study).page
    before |= contents([write(page.with_name("notes.txt"), "mine"), *study.glob("reports/next/*")])
    evimood.evaluate(study / model, "spare", study)
    words = write(study / "words.txt", "I am tired of it all.")
    evimood.predict(study / model, words)
    evimood.extract(words, study / "out")
    params = study / "params.yaml"
    set_params(study, {"severity.training.updates": 4})
    write(params, params.read_text().replace("  spare:", "  renamed:"))
    evimood.check(study)
    said = repro(study)
    assert evimood.clean(study).files["evidep"]

    assert contents(before) == before
    assert "methods.tex has your edits" in said
    assert "4 updates" in (paper / "methods.new.tex").read_text()
    assert {path.name for path in paper.rglob("*.new.*")} <= {
        "methods.new.tex",
        "references.new.bib",
    }
    assert [path.name for path in study.glob("features/spare/*")] == ["notes.txt"]
    assert (study / "features" / "renamed" / "manifest.parquet").exists()

    (paper / "methods.tex").unlink()
    command(study, "evimood", "stage", "report")
    assert "4 updates" in (paper / "methods.tex").read_text()
    assert not (paper / "methods.new.tex").exists()


def test_an_edit_is_not_lost_when_a_copy_has_no_ledger_and_no_times(study):
    (study / ".evimood" / "written.json").unlink()
    paper = study / "reports" / "paper"
    edited = [append(paper / name, "% mine\n") for name in ("references.bib", "methods.tex")]
    for path in (study / "reports").rglob("*"):
        os.utime(path, (1, 1))
    command(study, "evimood", "stage", "report")
    spare = study / ".evimood" / "earlier-exports" / edited[1].relative_to(study)
    assert all(path.read_text().endswith("% mine\n") for path in (edited[0], spare))


def test_the_first_releases_references_are_not_taken_for_edits(study):
    (study / ".evimood" / "written.json").unlink()
    references = study / "reports" / "paper" / "references.bib"
    current = references.read_text()
    shutil.copyfile(PACKAGE / "runtime" / "references-0.1.0.bib", references)
    assert "references.bib has your edits" not in command(study, "evimood", "stage", "report")
    assert references.read_text() == current


def test_a_foreign_file_in_the_way_stops_the_stage_and_nothing_is_lost(study):
    write(study / "params.yaml", (study / "params.yaml").read_text().replace("  spare:", "  new:"))
    write(study / "features" / "new" / "manifest.parquet", "mine")
    before = contents(study.glob("features/**/*"))
    said = command(study, "evimood", "stage", "extract", succeeds=False)
    assert "did not write these" in said
    assert contents(study.glob("features/**/*")) == before


def test_a_corpus_or_a_model_among_the_outputs_is_refused(study):
    table = write(study / "features" / "raw" / "table.csv", "subject,text\n1,Tired.")
    with pytest.raises(evimood.EvimoodError, match="where Evimood writes the features of raw"):
        evimood.add("raw", table, "table", study=study)
    with pytest.raises(evimood.EvimoodError, match="where `dvc repro` writes"):
        evimood.learn(study / "models/sequential/main/model", "spare", table.parent / "m", study)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize("was_public", [False, True])
def test_no_other_account_can_read_an_output(study, was_public):
    def outputs():
        tops = ("features", "models", "reports", "lab")
        files = (path for top in tops for path in (study / top).rglob("*") if path.is_file())
        return [path for path in files if path.parent.name not in tops or path.suffix == ".html"]

    if was_public:
        (study / ".evimood" / "written.json").unlink()
        for path in study.rglob("*"):
            path.chmod(0o755)
        command(study, "evimood", "stage", "scan")
    about_people = [path for path in outputs() if path.parent.name != "studies"]
    assert len(about_people) > 100
    assert [p for p in about_people if p.stat().st_mode & p.parent.stat().st_mode & 0o077] == []


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_a_killed_prediction_leaves_nothing_behind(first_run, tmp_path, ending):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    words = ["evimood", "predict", "models/severity/clinic/model", "spare.csv"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(words, cwd=first_run, env=environment) as process:
        while process.poll() is None and not any(temporary.glob("*/store/text/*/*.parquet")):
            time.sleep(0.005)
        process.send_signal(getattr(signal, ending))
    assert process.returncode != 0
    deadline = time.monotonic() + 30 * (ending == "SIGKILL")
    while any(temporary.glob("evimood-*")) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(temporary.glob("evimood-*"))


def test_a_run_in_which_every_recording_fails_is_an_error(tmp_path):
    folder = evimood.init(tmp_path)
    write(folder / "a.wav", "damaged")
    table = write(folder / "table.csv", "subject,audio\n1,a.wav\n2,b.wav")
    evimood.add("clinic", table, "table", study=folder, participant_only=True)
    assert "No recording gave any features" in command(folder, "dvc", "repro", succeeds=False)
    write_wav(folder / "b.wav", voice_of(1))
    assert "1 extracted, 0 reused, 1 failed" in repro(folder, "extract")
    table = write(folder / "other.csv", "subject,audio\n3,a.wav")
    evimood.add("other", table, "table", study=folder, participant_only=True)
    assert "other: 0 extracted, 0 reused, 1 failed" in repro(folder, "extract")


def test_git_ignores_recordings_in_the_checkout(tmp_path):
    shutil.copy(Path(__file__).parents[2] / ".gitignore", tmp_path)
    names = ["P1.txt", "data/P1.json", "clinic/P1.wav", "tests/P1.WAV", "docs/scores.csv"]
    for name in [*names, "pipeline/evimood/new.py"]:
        shutil.copy(demo_video(), write(tmp_path / name, ""))
    command(tmp_path, "git", "init")
    command(tmp_path, "git", "add", "-A")
    assert command(tmp_path, "git", "ls-files").split() == [".gitignore", "pipeline/evimood/new.py"]
