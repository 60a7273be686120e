"""What `dvc repro` does again after each kind of change, and what it leaves in git."""

import shutil

import pandas as pd
import pytest

import evimood
from evimood.runtime.weights import FACE_MODELS, MBERT, RESNET, fetch, weights_folder
from support.browser import checked_page, chromium
from support.media import demo_video, speech, write_wav
from support.miniatures import voice_of
from support.offline import go_offline
from support.studies import TINY_TRAINING, command, repro, set_params, stages_run, write

MARKER = "zanzibarquux"
PREDICTIONS = ["severity/clinic/predictions.parquet", "sequential/main/predictions.parquet"]


def small_study(folder, workers):
    evimood.init(folder)
    rows = ["subject,audio,video,score,split,text"]
    for n in range(12):
        write_wav(folder / "data" / f"{n}.wav", voice_of(n))
        video, split = demo_video(n + 1) if n < 2 else "", "test" if n in {2, 11} else "train"
        subject = "<script>=1+1" if n == 0 else f"{n:03d}"
        rows.append(f"{subject},{n}.wav,{video},{2 * n},{split},I said {MARKER} {n} times.")
    write(folder / "data" / "0.wav", "damaged")
    table = write(folder / "data" / "table.csv", "\n".join(rows))
    evimood.add("clinic", table, "table", study=folder, scale="phq9", participant_only=True)
    set_params(folder, {"sequential.orders.main": ["clinic"]})
    set_params(folder, {**TINY_TRAINING, "runtime.workers": workers})
    return folder, repro(folder)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    for weights in FACE_MODELS, MBERT, RESNET:
        fetch(weights, weights_folder())
    with pytest.MonkeyPatch.context() as patch:
        attempts = go_offline(tmp_path_factory.mktemp("offline"), patch)
        return *small_study(tmp_path_factory.mktemp("small"), workers=2), attempts.read_text()


@pytest.fixture
def study(first_run, tmp_path):
    """A moved copy, so the raw files' paths have changed but not their content."""
    return shutil.copytree(first_run[0], tmp_path / "copy")


def test_a_damaged_recording_is_reported_and_the_rest_go_on(first_run):
    folder, said, _ = first_run
    assert "27 extracted, 0 reused, 1 failed" in said
    with chromium() as browser, checked_page(browser, folder / "reports" / "data.html") as page:
        cells = (
            page.locator("#data-clinic-exclusions tbody tr").first.locator("td").all_inner_texts()
        )
        assert cells[:3] == ["<script>=1+1", "voice", "failed"]
        assert cells[3].startswith("0.wav: it is not audio")
        assert "synthetic" not in page.content()


def test_with_the_weights_cached_nothing_tries_the_network(first_run):
    assert first_run[2] == ""


def test_two_runs_from_nothing_agree_whatever_the_workers(first_run, tmp_path):
    again, _ = small_study(tmp_path, workers=3)
    for name in PREDICTIONS:
        first, second = (pd.read_parquet(run / "models" / name) for run in (first_run[0], again))
        pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_each_change_redoes_only_what_it_affects(study):
    write_wav(study / "data" / "3.wav", speech(50))
    said = repro(study)
    assert "1 extracted, 26 reused, 1 failed" in said
    assert "the files of clinic changed" in said
    assert "Learning domains: 0 fits run, 4 reused" in said  # the sequence uses text only

    set_params(study, {"severity.training.updates": 4, "runtime.workers": 1})
    assert stages_run(repro(study)) == {"scan", "severity", "report"}

    set_params(
        study, {"features.face.frames_per_second": 5, "corpora.clinic.kinds": ["face", "text"]}
    )
    said = repro(study, "extract")
    assert stages_run(said) == {"scan", "extract@clinic"}
    assert "2 extracted, 12 reused, 0 failed" in said
    assert not (study / "features" / "clinic" / "voice").exists()


def test_a_passing_failure_is_tried_again(study):
    set_params(study, {"features.face.frames_per_second": 6, "corpora.clinic.kinds": ["face"]})
    set_params(study, {"severity.corpora": [], "sequential.orders": {}})
    faces = study / ".evimood" / "store" / "face"
    shutil.rmtree(faces)
    faces.symlink_to(study / "unmounted")
    said = command(study, "dvc", "repro", "extract", succeeds=False)
    assert "0 extracted, 0 reused, 2 failed" in said
    faces.unlink()
    assert "2 extracted, 0 reused, 0 failed" in repro(study, "extract")
    assert stages_run(repro(study, "extract")) == {"scan"}


def test_missing_media_stops_the_run_and_wipes_nothing(study):
    for file in (study / "data").glob("*.wav"):
        file.unlink()
    table = pd.read_csv(study / "data" / "table.csv").drop(columns="video")
    table.to_csv(study / "data" / "table.csv", index=False)
    assert "Mount their drive" in command(study, "dvc", "repro", succeeds=False)
    assert (study / "features" / "clinic" / "voice").is_dir()


@pytest.mark.parametrize("where", [[], ["--temp"]])
def test_a_dvc_experiment_reuses_the_store_and_puts_no_person_in_git(study, first_run, where):
    said = command(study, "dvc", "exp", "run", *where, "-S", "severity.coverage=0.5")
    assert "0 extracted, 27 reused" in said
    assert "Training EviDep: 0 fits run, 3 reused" in said
    assert "coverage" in command(study, "dvc", "exp", "show", "--csv")
    command(study, "git", "add", "--all")
    history = command(study, "git", "log", "--all", "--patch", "--text", "--name-status")
    tracked = history + command(study, "git", "ls-files")
    assert not any(
        ending in tracked for ending in (".parquet", ".wav", "table.csv", ".html", "=1+1", MARKER)
    )
    assert MARKER not in said + first_run[1]
    written = [*(study / "reports").rglob("*.*"), *(study / "models").rglob("*.*")]
    assert not any(MARKER.encode() in file.read_bytes() for file in written)
    assert ".wav" not in read(study / "dvc.lock") + read(study / "models.dvc")


def test_dvc_push_sends_nothing(study, tmp_path):
    command(study, "dvc", "remote", "add", "--default", "lab", tmp_path / "remote")
    command(study, "dvc", "push", "--run-cache")
    assert not any(path.is_file() for path in (tmp_path / "remote").rglob("*"))


def test_a_withdrawn_subject_leaves_the_features_the_models_and_the_store(study):
    def stored(area):
        return {file.name.partition(".")[0] for file in study.glob(f".evimood/store/{area}/*/*")}

    quality = pd.read_parquet(study / "features" / "clinic" / "quality.parquet")
    theirs = set(quality.fingerprint[quality.recording == "005"].dropna())
    fits = stored("evidep") | stored("sequential")
    assert len(theirs) == 2
    assert theirs < stored("*")
    table = study / "data" / "table.csv"
    write(table, "\n".join(row for row in read(table).splitlines() if not row.startswith("005")))
    assert "run `dvc repro`, then clean again" in str(evimood.clean(study))
    repro(study)
    assert not evimood.clean(study).notes
    assert not (theirs | fits) & stored("*")
    assert "005" not in set(pd.read_parquet(study / "features" / "clinic" / "voice").recording)
    assert "005" not in read(study / "reports" / "paper" / "tables" / "data-clinic-recordings.csv")
    assert "0 extracted, 25 reused" in command(study, "evimood", "stage", "extract")


def read(path):
    return path.read_text(encoding="utf-8")
