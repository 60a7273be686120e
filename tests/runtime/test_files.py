import hashlib
import os

import pytest

from evimood.errors import EvimoodError
from evimood.runtime import digests, weights
from evimood.runtime.files import replacing_file, replacing_folder
from support.studies import write


@pytest.mark.parametrize("replacing", [replacing_file, replacing_folder])
def test_a_failed_write_leaves_the_old_result(tmp_path, replacing):
    inner = "part" * (replacing is replacing_folder)
    old = write(tmp_path / "result" / inner, "old")
    with pytest.raises(RuntimeError), replacing(tmp_path / "result") as draft:
        write(draft / inner, "new")
        raise RuntimeError
    assert old.read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["result"]


def test_only_changed_files_are_read_again_even_if_their_date_was_kept(tmp_path, monkeypatch):
    same, edited = write(tmp_path / "same", "one"), write(tmp_path / "edited", "two")
    digests.content_digests([same, edited], tmp_path / "memo")
    before = edited.stat()
    while edited.stat().st_ctime_ns == before.st_ctime_ns:
        write(edited, "TWO")
        os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    read, original = [], digests.file_digest
    monkeypatch.setattr(digests, "file_digest", lambda path: read.append(path) or original(path))
    found = digests.content_digests([same, edited, tmp_path / "gone"], tmp_path / "memo")
    assert read == [edited]
    assert found[edited] == hashlib.sha256(b"TWO").hexdigest()
    assert isinstance(found[tmp_path / "gone"], FileNotFoundError)


def test_weights_come_from_a_named_folder_and_must_match_their_pin(tmp_path, monkeypatch):
    def offline(*_):
        raise OSError("no network")

    monkeypatch.setattr(weights, "_download_from_hub", offline)
    monkeypatch.setenv("EVIMOOD_WEIGHTS", str(tmp_path))
    pin = weights.Weights("own", "maker/own", {"w": hashlib.sha256(b"good").hexdigest()}, "abc")
    with pytest.raises(EvimoodError, match=r"(?s)no network.*copy w into"):
        weights.fetch(pin, weights.weights_folder())
    write(tmp_path / "own" / "w", "good")
    weights.fetch(pin, weights.weights_folder())
    write(tmp_path / "own" / "w", "evil")
    with pytest.raises(EvimoodError, match="is not the pinned file"):
        weights.fetch(pin, weights.weights_folder())
