"""Ending all that a kernel or a trial started. As a program, it does so after their owner was killed."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def kill_marked(variable: str, value: str, born: float) -> None:
    """A child may have left the kernel's process group, as a JVM does. It still has its variables."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.create_time() >= born and process.environ().get(variable) == value:
                process.kill()


def guard(pid: int, born: float, variable: str, value: str, *, folder: str = "") -> subprocess.Popen[bytes]:
    """Its input closes however this process dies, and it then clears up in this one's place."""
    clear_up = [sys.executable, "-P", __file__, str(pid), str(born), variable, value, folder]
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read _; exec "$@"', "sh", *clear_up],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


if __name__ == "__main__":
    pid, born, variable, value, folder = sys.argv[1:]
    kill_group(int(pid))
    kill_marked(variable, value, float(born))
    shutil.rmtree(folder, ignore_errors=True)
