"""`pytest --quick`, run on tests that break its rules."""

import os
import subprocess
import sys
from pathlib import Path

RULE_BREAKERS = """
import socket, subprocess, sys
from contextlib import suppress

import evimood


def test_within_the_rules():
    assert subprocess.run([sys.executable, "--version"]).returncode == 0


def test_weights(tmp_path):
    (tmp_path / "a.txt").write_text("I sleep badly.")
    evimood.extract(tmp_path / "a.txt", tmp_path / "out", participant_only=True)


def test_server():
    with socket.create_server(("127.0.0.1", 0)) as server, suppress(OSError):
        socket.create_connection(server.getsockname()).close()


def test_ffmpeg():
    with suppress(OSError):
        subprocess.run(["ffmpeg", "-version"])
"""


def test_a_quick_test_that_downloads_or_uses_a_server_fails(tmp_path):
    (tmp_path / "test_rules.py").write_text(RULE_BREAKERS)
    paths = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "conftest", "--quick", "-rfE"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    lines = [line.split() for line in result.stdout.splitlines()]
    failed = {
        words[1].partition("::")[2] for words in lines if words[:1] in (["FAILED"], ["ERROR"])
    }
    assert failed == {"test_weights", "test_server", "test_ffmpeg"}, result.stdout
    assert "Could not download" in result.stdout
    assert "tests/support/quick.py" in result.stdout
