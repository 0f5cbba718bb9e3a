"""Ending all that a kernel started. As a program, it does so for a kernel whose owner was killed."""

import os
import shutil
import signal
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


if __name__ == "__main__":
    pid, born, variable, value, folder = sys.argv[1:]
    kill_group(int(pid))
    kill_marked(variable, value, float(born))
    shutil.rmtree(folder, ignore_errors=True)
