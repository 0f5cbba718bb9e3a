"""Runs of checks for tests, and a build farm in which a conjugate-transpose product breaks one night."""

import hashlib
from itertools import product

from kit.runs.checks import CheckResult, write_checks
from kit.runs.record import CHECKS_FILE, Record
from kit.runs.recording import record_junit
from kit.runs.store import new_identity, write_run

NIGHTS = [f"2021-03-{day:02}" for day in range(1, 7)]
BROKEN_FROM = NIGHTS[3]


def commit_of(night):
    return hashlib.sha1(night.encode()).hexdigest()


def stored(store, results, *, facts=None, experiment="suite", **tags):
    """`results` are the fields of each row, or the stored file itself."""
    name, created = new_identity()
    record = Record(
        kind="check",
        experiment=experiment,
        id=name,
        created=created,
        status="ok",
        tags=tags,
        environment=facts or {},
    )
    content = results if isinstance(results, bytes) else write_checks(CheckResult(*row) for row in results)
    return write_run(store, record, {CHECKS_FILE: content})


def farm(folder):
    """Eight CUDA 10.1 builds and four of 9.2, on two machines. Returns the experiment."""
    builds = product(("10.1", "9.2"), ("real", "complex"), ("debug", "opt"), ("alder.lab", "birch.lab"))
    builds = [build for build in builds if build[0] == "10.1" or build[3] == "alder.lab"]
    for night, (cuda, scalar, mode, host) in product(NIGHTS, builds):
        broken = cuda == "10.1" and night >= BROKEN_FROM
        output = f"<system-out>code_path: {'cusparse' if cuda == '10.1' else 'generic'}\n"
        fault = "/src/secret/op.cpp:88: relative error 1.43 exceeds 2.2e-12" * broken
        (file := folder / "ctest.xml").write_text(
            f'<testsuite name="{cuda}" hostname="{host}" timestamp="{night}T02:00:00">'
            '<testcase name="sparse_forward" status="run"/><testcase name="sparse_linearity" status="run"/>'
            f'<testcase name="sparse_adjoint" status="{"fail" if broken else "run"}">{output}{fault}'
            "</system-out></testcase></testsuite>"
        )
        tags = {"cuda": cuda, "scalar": scalar, "mode": mode, "commit": commit_of(night)}
        record_junit([file], experiment="nightly", tags=tags, store=folder / "store")
    return folder / "store" / "nightly"
