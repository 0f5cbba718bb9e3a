"""One fresh kernel of this interpreter, for one run, and the end of everything that it starts."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager

from kit.execute.kernel import strays
from kit.execute.publish import STAGE

_LONGEST_SOCKET_PATH = 100
_FRAME = re.compile(r'(?m)^  File "(.*)", (line \d+ in .*)')


class _OneSpec(KernelSpecManager):
    """An installed `python3` kernel may belong to another environment, so none is looked up."""

    argv: list[str]

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        return KernelSpec(argv=self.argv, language="python", display_name="Python 3")


class Kernel:
    """Starts at once, in the background. `modules` are imported while it waits for its notebook.

    A variable that is None in `environment` is unset.
    """

    def __init__(
        self, *, cwd: Path, environment: Mapping[str, str | None], modules: Sequence[str] = ()
    ) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="reprokit-"))  # only its owner can enter it
        self.stage = self.folder / "stage"
        self.stage.mkdir()
        self._stacks = self.folder / "stacks.txt"
        self._log = self.folder / "log.txt"
        specs = _OneSpec()
        launcher = [sys.executable, "-P", "-m", "kit.execute.kernel.launcher"]
        specs.argv = [*launcher, "{connection_file}", str(self._stacks), *modules]
        socket = str(self.folder / "s")
        by_file = len(os.fsencode(socket)) < _LONGEST_SOCKET_PATH
        self.manager = KernelManager(
            kernel_spec_manager=specs,
            connection_file=str(self.folder / "kernel.json"),
            transport="ipc" if by_file else "tcp",
            ip=socket if by_file else "127.0.0.1",
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        # A profile of its own keeps the user's IPython start-up files out of the run.
        own = {STAGE: str(self.stage), "IPYTHONDIR": str(self.folder / "ipython")}
        variables = {
            name: value for name, value in {**os.environ, **environment, **own}.items() if value is not None
        }
        with self._log.open("wb") as log:
            self.manager.start_kernel(cwd=str(cwd), env=variables, stdout=log, stderr=subprocess.STDOUT)
        self._process: subprocess.Popen[bytes] = self.manager.provisioner.process  # type: ignore[union-attr]
        self._born = psutil.Process(self._process.pid).create_time()
        self._guard = strays.guard(
            self._process.pid, self._born, STAGE, str(self.stage), folder=str(self.folder)
        )

    def cause_of_death(self) -> str:
        code = self._process.poll()
        if code is None or code >= 0:
            return "it stopped answering" if code is None else f"exit status {code}"
        name = signal.strsignal(-code) or f"signal {-code}"
        return f"{name}, as when memory runs out" if code == -signal.SIGKILL else name

    def last_words(self) -> str:
        """The last line that the process wrote, for a kernel that never came up."""
        return self._log.read_text(errors="replace").strip().rpartition("\n")[2]

    def stack(self) -> list[tuple[str, str]]:
        """The files and places where the main thread is or, after a fatal signal, was. Outermost first."""
        if self._process.poll() is None:
            self._process.send_signal(signal.SIGUSR1)
            time.sleep(0.3)
        dump = self._stacks.read_text(errors="replace") if self._stacks.exists() else ""
        threads = [frames for part in dump.split("\n\n") if (frames := _FRAME.findall(part))]
        return threads[-1][::-1] if threads else []

    def finish(self) -> None:
        """Let the interpreter exit in its own time, so that it flushes files and runs exit hooks."""
        self.manager.request_shutdown()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)

    def kill(self) -> None:
        strays.kill_group(self._process.pid)
        self._process.wait()

    def close(self) -> None:
        self.kill()
        strays.kill_marked(STAGE, str(self.stage), self._born)
        self.manager.cleanup_resources()
        shutil.rmtree(self.folder, ignore_errors=True)
        with self._guard:
            self._guard.kill()
