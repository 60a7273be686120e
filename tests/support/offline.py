"""Notes every attempt of any Python process to reach past this machine, and refuses it."""

import os

_HOOK = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in (None, "127.0.0.1", b"127.0.0.1", "localhost", b"localhost", "::1"):
        with open({log!r}, "a") as log:
            print(host, sys.argv, file=log)
        raise OSError("offline")

sys.addaudithook(refuse)
"""


def go_offline(folder, monkeypatch):
    """Returns the log, which stays empty if nothing tried."""
    log = folder / "attempts.txt"
    log.touch()
    (folder / "sitecustomize.py").write_text(_HOOK.format(log=str(log)))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.delenv("CI", raising=False)  # some libraries keep quiet only there
    return log
