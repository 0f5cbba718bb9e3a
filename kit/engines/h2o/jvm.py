"""One H2O node of the kit's own: on loopback, silent to the outside, and gone when this process is."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from kit.engines.h2o import watcher
from kit.errors import KitError

HOST = "127.0.0.1"
REPRODUCIBLE = "-Dsys.ai.h2o.tree.SharedTree.reproducibleHistos=true"
_START_LIMIT = 120  # seconds
# Below the ports that systems hand out by themselves, and far from H2O's own 54321.
_PORTS = range(20000, 32000, 2)
_JAVA_OPTIONS = (
    "-XX:-UsePerfData",  # it would write outside the node's folder
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=UTC",
    "-Dsys.ai.h2o.telemetry.disabled=true",
    "-Dsys.ai.h2o.ext.core.toggle.XGBoost=false",  # unpacking its library is most of the start-up
)
# Java repeats JAVA_TOOL_OPTIONS and the like, and any option that it refuses. They may hold credentials.
_ECHOED_OPTIONS = re.compile(r"Picked up \w+:.*|(?<=\w=)\S.*")
_H2O_OPTIONS = ("-allow_unsupported_java", "-disable_flow", "-md5skip", "-log_level", "WARN")


def find_java() -> Path | None:
    """The Java in the kit's own environment, else that of JAVA_HOME or the PATH."""
    homes = [sys.prefix, str(Path(sys.prefix, "Library")), os.environ.get("JAVA_HOME")]
    folders = [str(Path(home, "bin")) for home in homes if home]
    found = shutil.which("java", path=os.pathsep.join(folders)) or shutil.which("java")
    return Path(found).absolute() if found else None


def require_java() -> Path:
    if java := find_java():
        return java
    raise KitError(
        "H2O needs Java, and there is none in this environment, in JAVA_HOME or on the PATH: install Java 17 "
        "(`conda install -c conda-forge openjdk=17`, `apt install openjdk-17-jre-headless` or "
        "`brew install openjdk@17`)"
    )


def free_port() -> int:
    """A free port whose successor, which a node takes for its internal traffic, is free too."""
    for _ in range(100):
        port = secrets.choice(_PORTS)
        try:
            with socket.create_server((HOST, port)), socket.create_server((HOST, port + 1)):
                return port
        except OSError:
            continue
    raise KitError(f"H2O needs two free ports on {HOST} between {_PORTS.start} and {_PORTS.stop}")


def start_outliving(script: list[str], line: object, *, stderr: int | None = None) -> subprocess.Popen[bytes]:
    """A Python process that gets one line of JSON, and that outlives a kernel's end so as to tidy up.

    That end takes the kernel's process group, and all processes that bear the run's variables.
    """
    process = subprocess.Popen(
        [sys.executable, *script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        start_new_session=True,
        env={name: value for name, value in os.environ.items() if not name.startswith("REPROKIT_")},
    )
    assert process.stdin
    process.stdin.write(json.dumps(line).encode() + b"\n")
    process.stdin.flush()
    return process


class Node:
    """A JVM that starts at once, in the background. `ports` lists its whole cloud, itself included."""

    def __init__(
        self,
        name: str,
        port: int,
        ports: list[int],
        *,
        threads: int | None = None,
        reproducible: bool = False,
    ) -> None:
        java, jar = require_java(), _jar()
        self.url = f"http://{HOST}:{port}"
        self.folder = Path(tempfile.mkdtemp(prefix="reprokit-h2o-"))
        # A list of members replaces discovery by multicast.
        (self.folder / "members").write_text("".join(f"{HOST}:{member}\n" for member in ports))
        command = [
            str(java),
            *_JAVA_OPTIONS,
            f"-Djava.io.tmpdir={self.folder}",
            f"-Duser.home={self.folder}",
            # Chunks and histograms follow the processor count, which -nthreads leaves as it is.
            *([f"-XX:ActiveProcessorCount={threads}"] if threads else []),
            *([REPRODUCIBLE] if reproducible else []),
            *("-jar", str(jar), *_H2O_OPTIONS),
            *("-name", name, "-ip", HOST, "-web_ip", HOST, "-port", str(port), "-flatfile", "members"),
            *("-ice_root", ".", "-notify_local", "listening"),
            *(["-nthreads", str(threads)] if threads else []),
        ]
        script = ["-I", "-S", watcher.__file__, str(self.folder), *command]
        self._watcher = start_outliving(script, os.environ | {"DO_NOT_TRACK": "1"})
        self._ended = threading.Event()
        threading.Thread(target=self._await_end, daemon=True).start()

    def _await_end(self) -> None:
        assert self._watcher.stdout
        with self._watcher.stdout as output:
            output.read()
        self._ended.set()

    def listens(self) -> bool:
        """Wait until the node has its ports. False if it ended first."""
        deadline = time.monotonic() + _START_LIMIT
        while not (self.folder / "listening").exists():
            if self._ended.wait(0.02):
                return False
            if time.monotonic() > deadline:
                raise KitError(f"H2O did not start within {_START_LIMIT} s: {self.log()}")
        return True

    def await_members(self, nodes: int) -> None:
        """The first piece of work shuts out nodes that are late, so nothing may be asked before this."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + _START_LIMIT
        while nodes > 1:
            with suppress(OSError), direct.open(f"{self.url}/3/Cloud", timeout=10) as answer:
                cloud = json.load(answer)
                if cloud["cloud_size"] == nodes and cloud["consensus"] and cloud["cloud_healthy"]:
                    return
            if self._ended.wait(0.1) or time.monotonic() > deadline:
                raise KitError(f"H2O's {nodes} nodes did not form a cloud: {self.log()}")

    def log(self) -> str:
        """The end of what the JVM printed, for a failed start. Later it may quote the data."""
        file = self.folder / watcher.LOG_FILE
        if not file.exists():
            return "Java could not be run"
        return _ECHOED_OPTIONS.sub("", file.read_text(errors="replace"))[-1000:].strip()

    def stop(self) -> None:
        assert self._watcher.stdin
        self._watcher.stdin.close()
        self._watcher.wait()


def _jar() -> Path:
    """The jar of the `h2o` package that an import would find."""
    package = importlib.util.find_spec("h2o")
    if package is None or package.origin is None:
        raise KitError("H2O is not installed: pip install h2o==3.46.0.11")
    return Path(package.origin).absolute().parent / "backend" / "bin" / "h2o.jar"
