"""A script that runs a JVM until its own standard input closes, and then removes the JVM's folder.

The process that started it holds the other end of that pipe, so the pipe closes however that process dies.
The one line that comes down the pipe is the JVM's environment.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

LOG_FILE = "jvm.log"


def watch(folder: Path, command: list[str]) -> None:
    try:
        environment = json.loads(sys.stdin.readline())
        with (folder / LOG_FILE).open("wb") as log:
            jvm = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())
            threading.Thread(target=_report_end, args=(jvm,), daemon=True).start()
            os.read(0, 1)
        finally:
            jvm.kill()
            jvm.wait()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _report_end(jvm: subprocess.Popen[bytes]) -> None:
    """Close standard output when the JVM ends. Its folder stays, so that the log can still be read."""
    jvm.wait()
    os.close(1)


if __name__ == "__main__":
    watch(Path(sys.argv[1]), sys.argv[2:])
