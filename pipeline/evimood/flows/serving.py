"""`evimood serve`: a Prefect server on loopback, and this study's two deployments."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from evimood.errors import EvimoodError
from evimood.runtime.layout import Study

HOST, USUAL_PORT = "127.0.0.1", 4200
_START_SECONDS = 120


def serve(study: str | Path = ".", port: int = USUAL_PORT) -> None:
    """Runs until it is interrupted. With PREFECT_API_URL set, that server is used instead."""
    folder = Study.open(study).folder
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped too
    with nullcontext() if os.environ.get("PREFECT_API_URL") else _local_server(folder, port):
        os.environ.setdefault("PREFECT_RUNNER_POLL_FREQUENCY", "2")
        _serve_flows(folder)


def _serve_flows(folder: Path) -> None:
    import prefect  # reads its settings as it loads
    from prefect.types.entrypoint import EntrypointType

    from evimood.flows.study import extract_features, run_study

    with prefect.get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise EvimoodError(
                f"No Prefect server answers at {client.api_url} ({error}). Start it, or unset "
                "PREFECT_API_URL to have one started."
            )
    by_module = EntrypointType.MODULE_PATH
    deployments: list = [
        flow.to_deployment("local", parameters={"study": str(folder)}, entrypoint_type=by_module)
        for flow in (extract_features, run_study)
    ]
    prefect.serve(*deployments, limit=1)  # one run already uses every core


@contextmanager
def _local_server(folder: Path, port: int) -> Iterator[None]:
    address, log = f"http://{HOST}:{port}", folder / ".evimood" / "prefect.log"
    if _is_open(port):
        raise EvimoodError(
            f"Port {port} is in use. If that is your Prefect server, set "
            f"PREFECT_API_URL={address}/api. Otherwise choose another with --port."
        )
    # By default any web page that the user opens could call the server.
    origins = f"{address},http://localhost:{port}"
    os.environ.update(
        PREFECT_API_URL=f"{address}/api", PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=origins
    )
    log.parent.mkdir(exist_ok=True)
    command = [sys.executable, *f"-m prefect server start --host {HOST} --port {port}".split()]
    with log.open("wb") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _is_open(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise EvimoodError(f"The Prefect server did not start. {log} says why.")
            time.sleep(0.2)
        print(f"Prefect's pages are at {address}", flush=True)
        if port != USUAL_PORT:
            print(f"In other terminals, set PREFECT_API_URL={address}/api", flush=True)
        yield
    finally:
        server.terminate()
        server.wait()


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
