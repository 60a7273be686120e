import hashlib
import os

import pytest

from evimood.errors import EvimoodError
from evimood.runtime import digests, weights
from evimood.runtime.files import creating_folder, replacing_file
from support.studies import write


def test_a_failed_write_leaves_the_old_result(tmp_path):
    old = write(tmp_path / "result", "old")
    with pytest.raises(RuntimeError), replacing_file(old) as draft:
        write(draft, "new")
        raise RuntimeError
    assert old.read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["result"]


def test_a_new_folder_never_replaces_one_that_has_come_to_hold_something(tmp_path):
    with pytest.raises(OSError), creating_folder(tmp_path / "model") as draft:
        write(draft / "ours", "new")
        theirs = write(tmp_path / "model" / "theirs", "old")
    assert list(tmp_path.rglob("*")) == [theirs.parent, theirs]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
@pytest.mark.parametrize(("folder_mode", "shared"), [(0o777, 0), (0o2775, 0o040)])
def test_only_a_team_folder_lets_the_group_read(tmp_path, folder_mode, shared):
    tmp_path.chmod(folder_mode)
    with replacing_file(tmp_path / "out" / "file") as draft:
        assert draft.stat().st_mode & 0o047 == shared
    assert [path.stat().st_mode & 0o047 for path in tmp_path.rglob("*")] == [shared] * 2


def test_swapped_folders_are_noticed_though_sizes_and_times_agree(tmp_path, monkeypatch):
    files = [write(tmp_path / name / "visit.wav", name) for name in ("P1", "P2")]
    real_stat = type(tmp_path).stat

    def on_a_coarse_clock(path, **options):
        status = real_stat(path, **options)
        return os.stat_result((*status, 0.0, 0.0, 0.0, 0, 0, 0))

    monkeypatch.setattr(type(tmp_path), "stat", on_a_coarse_clock)
    before = digests.content_digests(files, tmp_path / "memo")
    for old, new in ("P1", "spare"), ("P2", "P1"), ("spare", "P2"):
        (tmp_path / old).rename(tmp_path / new)
    after = digests.content_digests(files, tmp_path / "memo")
    assert [after[file] for file in files] == [before[file] for file in reversed(files)]


def test_only_changed_files_are_read_again_even_if_their_date_was_kept(tmp_path, monkeypatch):
    same, edited = write(tmp_path / "same", "one"), write(tmp_path / "edited", "two")
    digests.content_digests([same, edited], tmp_path / "memo")
    before = edited.stat()
    while edited.stat().st_ctime_ns == before.st_ctime_ns:
        write(edited, "TWO")
        os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    read, original = [], digests.file_digest
    monkeypatch.setattr(digests, "file_digest", lambda path: read.append(path) or original(path))
    contents = digests.content_digests([same, edited, tmp_path / "gone"], tmp_path / "memo")
    assert read == [edited]
    assert contents[edited] == hashlib.sha256(b"TWO").hexdigest()
    assert isinstance(contents[tmp_path / "gone"], FileNotFoundError)


def test_weights_come_from_a_named_folder_and_must_match_their_pin(tmp_path, monkeypatch):
    def offline(*_):
        raise OSError("no network")

    monkeypatch.setattr(weights, "_download_from_hub", offline)
    monkeypatch.setenv("EVIMOOD_WEIGHTS", str(tmp_path))
    pin = weights.Weights("tiny", "maker/tiny", {"w": hashlib.sha256(b"good").hexdigest()}, "abc")
    with pytest.raises(EvimoodError, match=r"(?s)no network.*copy w into"):
        weights.fetch(pin, weights.weights_folder())
    write(tmp_path / "tiny" / "w", "good")
    weights.fetch(pin, weights.weights_folder())
    write(tmp_path / "tiny" / "w", "evil")
    with pytest.raises(EvimoodError, match="is not the pinned file"):
        weights.fetch(pin, weights.weights_folder())
