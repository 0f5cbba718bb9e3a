"""A script that waits until its standard input closes, and then removes one training's traces from a cluster.

The process that trains holds the other end of that pipe, so the pipe closes however that process dies.
The one line that comes down the pipe holds the arguments of `sweep`.
"""

import json
import shutil
import sys
import time
from typing import Any

import requests

_CANCEL_LIMIT = 30  # seconds


def sweep(url: str, login: list[str] | None, mark: str, session: str, folder: str) -> None:
    """H2O names predictions and cross-validation models after their model, so they bear the mark too."""

    def ask(method: str, path: str) -> Any:
        answer = requests.request(
            method, url + path, auth=(login[0], login[1]) if login else None, timeout=60
        )
        answer.raise_for_status()
        return answer.json()

    def running() -> list[str]:
        jobs = [job for job in ask("GET", "/3/Jobs")["jobs"] if mark in str(job["dest"])]
        return [job["key"]["name"] for job in jobs if job["status"] not in ("DONE", "FAILED", "CANCELLED")]

    shutil.rmtree(folder, ignore_errors=True)
    deadline = time.monotonic() + _CANCEL_LIMIT
    while (jobs := running()) and time.monotonic() < deadline:
        for job in jobs:
            ask("POST", f"/3/Jobs/{job}/cancel")
        time.sleep(0.1)
    for kind in ("model", "frame"):
        for entry in ask("GET", f"/3/{kind.title()}s")[f"{kind}s"]:
            if mark in (key := entry[f"{kind}_id"]["name"]):
                ask("DELETE", f"/3/DKV/{key}")
    ask("DELETE", f"/4/sessions/{session}")  # with it go the frames that the `h2o` package made on the way


if __name__ == "__main__":
    arguments = json.loads(sys.stdin.readline())
    sys.stdin.read()
    sweep(**arguments)
