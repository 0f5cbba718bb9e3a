"""Stores in a folder and on a real S3 server: nothing is lost, and nothing half-written is a run."""

# ruff: noqa: F811
import base64
import functools
import http.server
import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest

import kit
from benchmarks.s3_server import BUCKET, HOST, KEY, SECRET, free_ports
from kit import locations
from kit.errors import KitError
from kit.runs.record import Record
from kit.runs.store import find_runs, new_identity, write_run
from kit.runs.verify import verify_runs
from tests.execute.commands import REPROKIT
from tests.s3 import s3, s3_server  # noqa: F401
from tests.samples import recorded, reprokit, reprokit_json, rows

WRITER = """
import os, resource, signal, sys
from kit.runs.rescue import write_or_keep
from kit.runs.record import Record
from kit.runs.store import new_identity, write_run
store = sys.argv[1]
def record():
    identity, created = new_identity()
    return Record(experiment="trial", id=identity, created=created, status="ok")
files = {"a": os.urandom(200_000), "b": os.urandom(200_000)}
"""


def writer(store, code, **how):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", WRITER + code, str(store)], text=True, **pipes, **how)


def plain_run(store, experiment="trial"):
    identity, created = new_identity()
    record = Record(experiment=experiment, id=identity, created=created, status="ok")
    return write_run(store, record, {"a": b"1", "b": b"2"})


def follow_advice(message):
    return reprokit(*shlex.split(message.strip().rpartition(": reprokit ")[2]))


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return request.getfixturevalue("s3").store if request.param == "s3" else str(tmp_path / "store")


def test_the_server_listens_on_loopback_alone(s3):
    assert {link.laddr.ip for link in psutil.Process(s3.server.pid).net_connections()} == {HOST}


def test_sixteen_writers_at_once_give_sixteen_whole_runs(store):
    code = """
import s3fs
go, release = os.pipe()
for _ in range(16):
    if not os.fork():
        os.close(release)
        os.read(go, 1)
        write_run(store, record(), files)
        os._exit(0)
os.close(release)
sys.exit(any([os.wait()[1] for _ in range(16)]))"""
    process = writer(store, code)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    assert list(verify_runs(store).values()) == [[]] * 16


def test_a_writer_killed_at_any_step_leaves_a_whole_run_or_none(tmp_path):
    code = """
import fsspec
for last in range(1, 100):
    if not os.fork():
        steps = []
        def step(event, arguments):
            if event in ("open", "os.rename", "os.mkdir") and store in str(arguments[0]):
                steps.append(event)
                if len(steps) == last:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(step)
        write_run(store, record(), files)
        os._exit(0)
    if not os.wait()[1]:
        break"""
    (tmp_path / "trial").mkdir()
    writer(tmp_path, code).communicate(timeout=60)
    checked = verify_runs(tmp_path)
    assert not any(checked.values())
    assert len(list((tmp_path / "trial").iterdir())) - len(checked) == 7  # 3 files, 3 renames, 1 sync


def test_files_are_on_the_disk_before_the_record_has_its_name(tmp_path, monkeypatch):
    synced, fsync = [], os.fsync

    def watch(handle):
        fsync(handle)
        synced.append((os.fstat(handle).st_ino, bool(list(tmp_path.glob("*/*/run.json")))))

    monkeypatch.setattr(os, "fsync", watch)
    folder = Path(plain_run(tmp_path).path)
    assert {(path.stat().st_ino, False) for path in (folder, *folder.iterdir())} <= set(synced)
    assert {(path.stat().st_ino, True) for path in (folder, folder.parent, tmp_path)} <= set(synced)


@pytest.mark.parametrize("sign", [signal.SIGKILL, signal.SIGINT])
def test_a_writer_stopped_during_an_upload_leaves_no_run_and_ctrl_c_keeps_it(s3, tmp_path, sign):
    def stop_at_second_file(method, path):
        if path.endswith("/b") and s3.requests.count((method, path)) == 1:
            process.send_signal(sign)
        return not path.endswith("/b")

    s3.before = stop_at_second_file
    code = "signal.signal(signal.SIGINT, signal.default_int_handler)\nwrite_or_keep(store, record(), files)"
    process = writer(s3.store, code, cwd=tmp_path)
    errors = process.communicate(timeout=60)[1]
    assert (process.returncode != 0, find_runs(s3.store)) == (True, [])
    if sign == signal.SIGINT:
        s3.before = lambda *_: True
        assert follow_advice(errors).exit_code == 0
        assert list(verify_runs(s3.store).values()) == [[]]


def test_a_store_that_goes_away_gets_no_run_and_the_advice_sends_it_later(s3, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    s3.before = lambda method, path: not path.endswith("predictions.parquet")
    with pytest.raises(KitError, match="is kept at") as caught:
        recorded(s3.store)
    s3.before = lambda *_: True
    assert find_runs(s3.store) == []
    assert follow_advice(str(caught.value)).exit_code == 0
    assert kit.compare(*find_runs(s3.store), recorded(tmp_path)).verdict == "identical"


def test_a_store_that_loses_a_file_during_the_write_gets_no_record(s3):
    def lose_first_file(method, path):
        if path.endswith("/b"):
            s3.server.client().delete_object(Bucket=BUCKET, Key=path.split("/", 2)[2][:-1] + "a")
        return True

    s3.before = lose_first_file
    with pytest.raises(KitError, match="a did not arrive"):
        plain_run(s3.store)
    assert not [path for method, path in s3.requests if method == "PUT" and path.endswith("run.json")]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=300k", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_full_disk_is_left_as_it_was_and_the_run_is_kept_elsewhere(small_disk, tmp_path):
    (tmp_path / "temp").mkdir()
    how = {"cwd": small_disk, "env": os.environ | {"TMPDIR": str(tmp_path / "temp")}}
    errors = writer(small_disk, "write_or_keep(store, record(), files)", **how).communicate(timeout=60)[1]
    assert "No space left on device" in errors
    assert not [path for path in small_disk.rglob("*") if path.is_file()]
    assert list(verify_runs(tmp_path / "temp/reprokit-unsent").values()) == [[]]


def test_a_file_size_limit_leaves_no_run(tmp_path):
    code = "resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))\nwrite_run(store, record(), files)"
    assert "File too large" in writer(tmp_path, code).communicate(timeout=60)[1]
    assert not list((tmp_path / "trial").iterdir())


def test_writing_listing_and_comparing_ask_only_for_what_they_need(s3):
    def asked(wanted):
        names = [
            path.rpartition("/")[2] for method, path in s3.requests if method == wanted and "?" not in path
        ]
        s3.requests.clear()
        return names

    first = recorded(s3.store)
    assert {method for method, _ in s3.requests} == {"HEAD", "GET", "PUT"}
    assert asked("PUT") == [*first.record.files, "run.json"]
    recorded(s3.store, eta=0.1), recorded(s3.store, experiment="other")
    s3.requests.clear()
    assert len(reprokit_json("ls", s3.store)[1]["runs"]) == 3
    assert set(asked("GET")) == {"run.json"}
    status, document = reprokit_json("compare", "trial", "--store", s3.store)
    assert (status, document["verdict"]) == (1, "different")
    assert not [path for _, path in s3.requests if "/other/" in path]
    tables = sorted(name for name in asked("GET") if name != "run.json")
    assert tables == ["predictions.parquet"] * 2 + ["trees.parquet"] * 2


def test_unreadable_records_are_named_hide_nothing_and_allow_no_verdict(store):
    good = [plain_run(store).path for _ in range(2)] + [plain_run(store, "other").path]
    locations.write_bytes(f"{store}/trial/half-written/trees.parquet", b"")
    locations.write_bytes(f"{store}/trial/cut/run.json", b'{"format": 1, "exp')
    locations.write_bytes(f"{store}/other/newer/run.json", b'{"format": 2}')
    status, document = reprokit_json("ls", store)
    assert (status, [run["path"] for run in document["runs"]]) == (0, good)
    assert {each["path"] for each in document["unreadable"]} == {f"{store}/trial/cut", f"{store}/other/newer"}
    assert "cut/run.json is damaged" in reprokit("ls", store).stderr
    assert reprokit("verify", store).exit_code == 1
    for experiment, words in {"trial": "cut/run.json is damaged", "other": "has format 2"}.items():
        done = reprokit("compare", experiment, "--store", store)
        assert (done.exit_code, done.stdout, words in done.stderr) == (2, "", True)


def test_a_bare_name_is_never_shadowed_silently(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = plain_run(store)
    (tmp_path / "trial").mkdir()
    assert [run["path"] for run in reprokit_json("ls", "trial", "--store", store)[1]["runs"]] == [stored.path]
    local = plain_run(tmp_path)
    assert f"write ./trial or {store}/trial" in reprokit("compare", "trial", "--store", store).stderr
    assert local.record.id in reprokit("ls", "./trial", "--store", store).stdout


def test_a_mistyped_bucket_is_named_and_not_created(s3, tmp_path):
    run = recorded(tmp_path)
    for command in (
        ["ls", "s3://rnus/store"],
        ["add", run.path, "--store", "s3://rnus"],
        ["compare", run.path, run.path, "--html", "s3://rnus/report.html"],
        ["run", "parameters/demo-xgboost.yaml", "--store", "s3://rnus/store"],
    ):
        done = reprokit(*command)
        assert (done.exit_code, "the bucket 'rnus' does not exist" in done.stderr) == (2, True), done.stderr
    assert [bucket["Name"] for bucket in s3.server.client().list_buckets()["Buckets"]] == [BUCKET]


def test_an_unreachable_endpoint_is_one_quick_message_and_no_empty_store(s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://{HOST}:{free_ports(1)[0]}")
    monkeypatch.setenv("REPROKIT_STORE", s3.store)
    started = time.monotonic()
    done = reprokit("ls")
    assert (done.exit_code, len(done.stderr.splitlines()), "Could not connect" in done.stderr) == (2, 1, True)
    assert time.monotonic() - started < 12


def test_a_missing_extra_names_its_install_command():
    code = "import sys, kit.cli; sys.modules.update(s3fs=None, gcsfs=None, distributed=None); kit.cli.main()"
    for extra, command in {
        "s3fs": ["ls", "s3://runs"],
        "gcsfs": ["ls", "gs://runs"],
        "distributed": ["run", "parameters/demo-xgboost.yaml", "--scheduler", f"tcp://{HOST}:1"],
    }.items():
        done = subprocess.run([sys.executable, "-c", code, *command], capture_output=True, text=True)
        assert (done.returncode, f"pip install {extra}" in done.stderr) == (2, True), done.stderr


def test_everything_can_lie_on_s3_with_credentials_in_the_url_that_go_nowhere(s3, monkeypatch):
    x, y = rows()
    locations.write_bytes(f"{s3.store}/in/rows.csv", x.assign(grade=y).to_csv(index=False).encode())
    asked = {
        "engine": "xgboost",
        "data": "rows.csv",
        "target": "height",
        "rounds": 2,
        "matrix": {"seed": [1, 2]},
    }
    locations.write_bytes(
        f"{s3.store}/in/trial.yaml", json.dumps(asked | {"params": {"subsample": 0.5}}).encode()
    )
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-one")
    signed = s3.store.replace("://", f"://{KEY}:{SECRET}@")
    command = [*REPROKIT, "run", f"{signed}/in/trial.yaml", "--store", signed]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    compared = reprokit("compare", "trial", "--store", signed, "--html", f"{signed}/report.html")
    assert compared.exit_code == 1, compared.stderr
    wrong = reprokit("ls", signed.replace(SECRET, "dummy-wrong"))
    assert wrong.exit_code == 2

    with locations.reaching(signed) as (system, path):
        stored = system.cat(system.find(path))
    assert f"{path}/report.html" in stored
    printed = done.stdout + done.stderr + compared.output + wrong.output
    assert b"dummy" not in b"".join(stored.values()) + printed.encode()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://key:12/3+x@bucket/run@latest", "s3://bucket/run@latest"),
        ("simplecache::s3://key:a/b@bucket/x", "simplecache::s3://bucket/x"),
        ("https://me:p@ss@host:8080/a?token=1", "https://host:8080/a"),
        ("http://host:8080/run@latest", "http://host:8080/run@latest"),
    ],
)
def test_credentials_are_taken_out_and_nothing_else(url, shown):
    assert locations.without_credentials(url) == shown


def test_a_store_may_be_a_link_and_hold_links(tmp_path):
    run = plain_run(tmp_path / "disk")
    (tmp_path / "real").mkdir()
    (tmp_path / "real/trial").symlink_to(tmp_path / "disk/trial")
    (tmp_path / "real/dangling").symlink_to(tmp_path / "nowhere")
    (tmp_path / "store").symlink_to(tmp_path / "real")
    assert [found.record for found in find_runs(tmp_path / "store")] == [run.record]


def test_runs_are_read_over_http_with_a_password(tmp_path):
    class Guarded(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            if self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:dummy/pw').decode()}":
                return super().send_head()
            return self.send_error(401)

    runs = [recorded(tmp_path) for _ in range(2)]
    with http.server.ThreadingHTTPServer((HOST, 0), functools.partial(Guarded, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://me:{quote('dummy/pw', safe='')}@{HOST}:{server.server_port}/trial"
        good = reprokit("compare", *(f"{url}/{run.record.id}" for run in runs))
        listed = reprokit("compare", url)
        bad = reprokit("compare", url.replace("pw", "other"))
        server.shutdown()
    assert (good.exit_code, listed.exit_code, bad.exit_code) == (0, 0, 2), good.output + listed.output
    assert "401" in bad.stderr
    assert "dummy" not in good.output + bad.output
