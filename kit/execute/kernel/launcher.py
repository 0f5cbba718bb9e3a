"""The process behind a `Kernel`: an IPython kernel that can tell where it hangs or dies."""

import faulthandler
import importlib
import os
import signal
import sys
from contextlib import suppress


def main(connection_file: str, stack_file: str, *modules: str) -> None:
    stacks = os.open(stack_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    faulthandler.enable(stacks, all_threads=False)
    faulthandler.register(signal.SIGUSR1, stacks, all_threads=True)
    for module in modules:
        with suppress(Exception):  # the notebook imports it again, and reports the trouble there
            importlib.import_module(module)

    sys.modules["debugpy"] = None  # type: ignore[assignment]  # slow to import, and nobody can attach
    from ipykernel.kernelapp import IPKernelApp

    sys.argv[1:] = ["-f", connection_file, "--HistoryManager.hist_file=:memory:", "--colors=nocolor"]
    app = IPKernelApp.instance()
    app.initialize()
    faulthandler.enable(stacks, all_threads=False)  # ipykernel has just pointed it elsewhere
    if not modules and "" not in sys.path:
        # A user's notebook imports the modules beside it, as in Jupyter. Under -P, IPython leaves them out.
        installed = [at for at, folder in enumerate(sys.path) if folder.endswith("-packages")]
        sys.path.insert(min(installed, default=0), "")
    app.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
