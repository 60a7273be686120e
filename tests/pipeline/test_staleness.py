"""Each setting, input, weight file, version and piece of code reruns just the stages it affects.

DVC reruns a stage when its fingerprint changes, and the later ones if its outputs then do.
"""

from fnmatch import fnmatch
from functools import reduce

import grimp
import pytest
from pydantic import BaseModel

import evimood
from evimood.corpora.reading import read_corpora
from evimood.extractors.registry import BUILT_IN
from evimood.runtime import code, weights
from evimood.runtime.layout import Study
from evimood.settings.base import changed
from evimood.settings.params import Params
from evimood.stages import scan
from evimood.stages.inputs import CODE_LAYERS, all_steps
from support.encoders import speech_encoder
from support.extracting import recipes_of
from support.miniatures import eatd
from support.studies import command, set_params, write

OTHER_VALUES = {
    "preset": "paper",
    "corpora": [],
    "transfers": {},
    "modalities": ["text", "voice"],
    "seeds": [1],
    "sweeps": "all",
    "ablations": "all",
    "interval_methods": "all",
    "comparisons": "all",
    "train": 3,
    "epochs": 7,
    "heads": 2,
    "width": 32,
    "experts": "cnn",
    "branches": "shared",
    "fusion": "mean",
    "architecture": "caffe",
    "channels": "bgr",
    "precision": "mixed",
    "layer": "last",
    "text": "answers",
    "checkpoint": "error",
    "mean": [1, 2, 3],
    "deviation": [1, 2, 3],
    "orders": {},
    "by_recording": ["eatd"],
    "cohorts": [20],
    "divergence": "symmetric-kl",
    "threshold": "global",
    "workers": 1,
    "device": "cpu",
    "scheduler": "tcp://127.0.0.1:1",
    "store": "elsewhere",
    "weights": "elsewhere",
}
# These need other settings or files with them, and are varied below or in their own tests.
NOT_ALONE = {
    "model",
    "enabled",
    "top_layers",
    "output",
    "pairs",
    "unseen",
    "transfers",
    "methods",
    "plugins",
}


def leaves(section, prefix=""):
    for name, value in section:
        if isinstance(value, BaseModel):
            yield from leaves(value, f"{prefix}{name}.")
        elif name not in NOT_ALONE and prefix:
            yield f"{prefix}{name}"


@pytest.fixture(scope="module")
def eatd_study(tmp_path_factory):
    folder = evimood.init(tmp_path_factory.mktemp("stale"))
    evimood.add("eatd", eatd(folder / "raw"), "eatd", study=folder)
    set_params(folder, {"sequential.orders.main": ["eatd"]})
    return Study.open(folder)


def fingerprints(study):
    return scan.fingerprints(all_steps(study, read_corpora(study).values()))


def affected(before, study):
    changed_names = (name for name, now in fingerprints(study).items() if now != before[name])
    return {name.partition("/")[0] for name in changed_names}


def test_every_setting(eatd_study):
    before = fingerprints(eatd_study)
    for key in leaves(Params()):
        section, *_, name = key.split(".")
        value = reduce(getattr, key.split("."), eatd_study.params)
        if name in OTHER_VALUES:
            value = OTHER_VALUES[name]
        else:
            value = (
                not value
                if isinstance(value, bool)
                else value + 1
                if isinstance(value, int)
                else value * 0.9 or 1
            )
        expected = {"features": {"extract"}, "runtime": set()}.get(section, {section, "report"})
        assert (
            affected(before, Study(eatd_study.folder, changed(eatd_study.params, {key: value})))
            == expected
        ), key
    for name, value in {
        "cutoff": 53.5,
        "split": "none",
        "kinds": ["text"],
        "label_means": "x",
    }.items():
        study = Study(
            eatd_study.folder, changed(eatd_study.params, {f"corpora.eatd.{name}": value})
        )
        assert affected(before, study) == {"extract"}, name


@pytest.mark.parametrize("name", ["positive.wav", "positive.txt", "label.txt"])
def test_each_sort_of_input(eatd_study, name):
    before, files = fingerprints(eatd_study), sorted((eatd_study.folder / "raw").rglob(name))
    content = files[0].read_bytes()
    files[0].touch()
    assert not affected(before, eatd_study)
    write(files[0], b"44" if name == "label.txt" else content + b"  ")
    if name == "label.txt":
        write(files[0].with_name("new_label.txt"), "55")
    assert affected(before, eatd_study) == {"extract"}


def test_weights_and_extractor_versions(eatd_study, monkeypatch):
    settings = {"model": "mine.safetensors", "mean": [1, 1, 1], "deviation": [9, 9, 9]}
    speech = speech_encoder(eatd_study.folder / "encoder", "hubert")
    chosen = {"features.appearance": settings, "features.speech.model": "encoder"}
    study = Study(eatd_study.folder, changed(eatd_study.params, chosen))
    write(eatd_study.folder / "mine.safetensors", "first")
    changes = [
        (lambda: write(eatd_study.folder / "mine.safetensors", "second"), {"appearance"}),
        (lambda: monkeypatch.setitem(weights.MBERT.files, "model.safetensors", "0"), {"text"}),
        (lambda: monkeypatch.setitem(weights.FACE_MODELS.files, "x", "0"), {"face", "appearance"}),
        (lambda: monkeypatch.setattr(weights, "SILERO_SHA256", "0"), {"voice", "speech"}),
        (lambda: speech_encoder(speech, "wavlm"), {"speech"}),
        *((lambda e=e: monkeypatch.setattr(e, "version", 99), {e.name}) for e in BUILT_IN),
    ]
    for change, extractors in changes:
        before, old = fingerprints(study), recipes_of(study)
        change()
        is_used = bool(extractors & {"voice", "speech", "text"})  # EATD has no video
        assert affected(before, study) == ({"extract"} if is_used else set())
        assert {name for name, new in recipes_of(study).items() if new != old[name]} == extractors


@pytest.mark.parametrize(
    ("files", "stages"),
    [
        ("media/*.py", {"extract"}),
        ("corpora/*.toml", {"extract"}),
        ("networks/*.py", {"severity", "sequential", "report"}),
        ("stages/training/severity.py", {"severity"}),
        ("reporting/templates/*.css", {"report"}),
        ("runtime/*.py", set()),
    ],
)
def test_each_component_of_the_code(eatd_study, monkeypatch, request, files, stages):
    before, digest_of = fingerprints(eatd_study), code._digest_of
    monkeypatch.setattr(code, "_digest_of", lambda f: digest_of(f) + "edited" * fnmatch(f, files))
    code.code_digest.cache_clear()
    request.addfinalizer(code.code_digest.cache_clear)
    assert affected(before, eatd_study) == stages


def test_a_fingerprint_misses_no_import():
    graph = grimp.build_graph("evimood", cache_dir=None)
    for stage, layers in CODE_LAYERS.items():
        covered = code.code_files(f"evimood.stages.{stage}", layers, True)
        modules = {
            f"evimood.{file[:-3].replace('/', '.')}".removesuffix(".__init__")
            for file in covered
            if file.endswith(".py")
        }
        imported = {
            name for module in modules for name in graph.find_modules_directly_imported_by(module)
        }
        assert {name for name in imported if name[8:].startswith(layers)} <= modules


METHOD = """
from pathlib import Path
from sklearn.linear_model import Ridge

Path(__file__).with_name("imported").touch()

class Mine(Ridge):
    pass
"""


def test_a_users_method_is_checked_and_rerun_only_when_its_code_changes(tmp_path):
    folder = evimood.init(tmp_path)
    evimood.add("eatd", eatd(folder / "raw"), "eatd", study=folder)
    set_params(folder, {"severity.methods": {"mine": {"estimator": "my_method:Mine"}}})

    def scan_with(source):
        write(folder / "my_method.py", source)
        (folder / "imported").unlink(missing_ok=True)
        command(folder, "evimood", "stage", "scan")
        return (folder / "imported").exists(), Study.open(folder).fingerprint(
            "severity"
        ).read_text()

    is_imported, first = scan_with(METHOD)
    assert is_imported
    assert scan_with(METHOD + "# A comment.") == (False, first)
    is_imported, edited = scan_with(METHOD + "VERSION = 2")
    assert is_imported
    assert edited != first
    write(folder / "my_method.py", "")
    assert "my_method:Mine" in command(folder, "evimood", "stage", "scan", succeeds=False)
