"""A real S3 server, SeaweedFS, on loopback."""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HOST = "127.0.0.1"
KEY, SECRET = "dummy-key", "dummy/secret"
BUCKET = "runs"


@dataclass(frozen=True)
class Server:
    port: int
    pid: int

    def client(self) -> Any:
        from botocore.session import Session

        return Session().create_client(
            "s3",
            region_name="us-east-1",
            endpoint_url=f"http://{HOST}:{self.port}",
            aws_access_key_id=KEY,
            aws_secret_access_key=SECRET,
        )


def variables(port: int) -> dict[str, str]:
    """The environment of a client that knows this endpoint, and nothing of the user's own accounts."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": HOST,
    }


def find_weed() -> str | None:
    return shutil.which("weed") or shutil.which("weed", path=Path.home() / ".cache/reprokit-tools/bin")


def free_ports(number: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(number)]


@contextmanager
def serving(weed: str) -> Iterator[Server]:
    """With one empty bucket."""
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    user = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        Path(folder, "users.json").write_text(json.dumps({"identities": [user]}))
        options = ports | {
            **dict.fromkeys(("ip", "ip.bind", "s3.ip.bind"), HOST),
            **{f"{part}.localSocket": f"{folder}/{part}.sock" for part in ("s3", "filer")},
            "dir": folder,
            "s3": "true",
            "s3.config": "users.json",
            "s3.port.iceberg": 0,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 100,
        }
        command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
        with subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process:
            try:
                server = Server(ports["s3.port"], process.pid)
                _await_port(server.port, process, Path(folder, "log"))
                server.client().create_bucket(Bucket=BUCKET)
                yield server
            finally:
                process.kill()


def _await_port(port: int, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.1)
    raise RuntimeError(f"SeaweedFS did not start: {log.read_text()[-2000:]}")
