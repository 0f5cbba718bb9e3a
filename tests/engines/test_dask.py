"""XGBoost on real Dask worker processes."""

import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import xgboost

import kit
from kit.engines import local_dask
from kit.engines.frames import inputs_of
from kit.engines.table import load_engine
from kit.engines.xgboost import on_dask
from kit.errors import KitError
from kit.runs.fingerprint import fingerprint
from tests.engines.samples import FEATURES, job_of, sample, train_run, write_samples
from tests.execute.commands import REPROKIT, reprokit_run, running, stored_bytes, write_parameters

pytestmark = pytest.mark.skipif(not hasattr(xgboost.collective, "Config"), reason="needs XGBoost 3.0")


@pytest.fixture
def folder(tmp_path):
    return write_samples(tmp_path)


def listening(process):
    with suppress(psutil.Error):
        return {each.laddr for each in process.net_connections("inet") if each.status == psutil.CONN_LISTEN}
    return set()


def test_one_worker_gives_the_plain_model_with_every_kind_of_column(folder, tmp_path):
    values = {"target": "sold", "offset": "shift", "valid": str(folder / "valid.csv")}
    values |= {"rounds": 60, "early_stopping": 2, "params": {"missing": 7}}
    plain = train_run("xgboost", folder, tmp_path, **values)
    spread = train_run("xgboost", folder, tmp_path, partitions=3, **values)
    assert kit.compare(plain, spread).verdict == "identical"
    assert (spread.record.history, spread.record.resolved) == (plain.record.history, plain.record.resolved)
    assert len(spread.record.history["valid.logloss"]) < 60


def test_two_workers_record_their_rows_and_leave_nothing_behind(folder, tmp_path):
    me, variables = psutil.Process(), dict(os.environ)
    before, earlier = listening(me), set(me.children(recursive=True))
    own, workers, done = set(), {}, threading.Event()

    def watch():
        while not done.wait(0.02):
            own.update(listening(me) - before)
            for child in set(me.children(recursive=True)) - earlier:
                if addresses := listening(child):
                    workers.setdefault(child.pid, set()).update(addresses)

    watcher = threading.Thread(target=watch)
    watcher.start()
    values = {"workers": 2, "partitions": 3, "valid": 0.2, "early_stopping": 30, "rounds": 300}
    try:
        run = train_run("xgboost", folder, tmp_path, target="grade", task="classification", **values)
    finally:
        done.set()
        watcher.join()

    # The scheduler with its HTTP port, two nannies, and XGBoost's tracker.
    assert [address.ip for address in own] == [local_dask.HOST] * 5
    assert len(workers) == 2
    for addresses in workers.values():
        assert sum(address.ip == local_dask.HOST for address in addresses) == 2
        # XGBoost's own ring and error sockets. It has no setting for their interface.
        assert [address.ip for address in addresses if address.ip != local_dask.HOST] in (
            ["0.0.0.0"] * count for count in (1, 2)
        )
    assert not any(map(running, workers))
    assert (listening(me), dict(os.environ)) == (before, variables)

    table = job_of(folder, target="grade", task="classification", **values).train.table
    parts = [table.select([*FEATURES, "grade", "w"]).slice(start, 160) for start in (0, 160, 320)]
    assert run.record.training.cluster == {
        "workers": 2,
        "partitions": 3,
        "partition_rows": [160, 160, 160],
        "partition_fingerprints": [fingerprint(part).row_set[:16] for part in parts],
        "partition_workers": [0, 1, 0],
    }
    assert (run.record.training.threads, run.record.scorer.mismatches) == (1, 0)
    history = run.record.history["valid.mlogloss"]
    assert len(history) < 300
    assert run.record.metrics["valid.logloss"] == pytest.approx(min(history), rel=1e-5)


def test_partitions_lie_on_the_workers_on_record_and_strangers_are_kept_out(folder):
    import distributed

    job = job_of(folder, workers=2, partitions=5)
    rows = inputs_of(job)["train"]
    with local_dask.local_cluster(2, 1) as client:
        matrix = on_dask._dealt(client, rows, job.parameters, 0.0)
        with pytest.raises(KitError, match="worker died"):  # fewer workers would give another model
            on_dask._dealt(client, rows, job_of(folder, workers=3).parameters, 0.0)
        names, holders = client.run(lambda dask_worker: dask_worker.name), client.who_has()
        starts = {}
        for address, parts in matrix.worker_map.items():
            assert all(list(holders[part.key]) == [address] for part in parts)
            starts[names[address]] = [part.result()["data"].index[0] for part in parts]
        with pytest.raises(OSError):
            distributed.Client(client.scheduler.address.replace("tls", "tcp"), timeout=0.5)
    assert starts == {0: [0, 240, 480], 1: [120, 360]}


def test_a_peer_that_hangs_up_breaks_no_other_stream():
    keys = local_dask._QuietlyClosing.temporary()
    listen, connect = keys.get_listen_args("scheduler"), keys.get_connection_args("worker")

    def connection():
        near, far = socket.socketpair()
        with ThreadPoolExecutor(1) as pool:
            peer = pool.submit(connect["ssl_context"].wrap_socket, far)
            return listen["ssl_context"].wrap_socket(near, server_side=True), peer.result()

    (ended, gone), (healthy, silent) = connection(), connection()
    with ended, gone, healthy, silent:
        gone.shutdown(socket.SHUT_RDWR)  # as Dask does
        with suppress(OSError):
            ended.recv(1)
        healthy.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv(1)


def test_other_partitions_are_blamed_on_the_cluster_and_explain_confirms_it(tmp_path):
    sample(6000).to_csv(tmp_path / "train.csv", index=False)
    values = {"engine": "xgboost", "data": "train.csv", "target": "amount", "features": FEATURES}
    values |= {"rounds": 2, "threads": 1, "workers": 2, "params": {"max_bin": 16}}
    done, (a, b) = reprokit_run(write_parameters(tmp_path, matrix={"partitions": [2, 5]}, **values))
    assert done.returncode == 0
    assert b"plot-0" not in stored_bytes(a) and b"127.0.0.1" not in stored_bytes(a)
    cause = kit.compare(a, b).causes[0]
    assert (cause.cause, cause.confidence) == ("cluster", "likely")
    assert cause.fix.endswith("set `partitions: 2`.")

    done = subprocess.run([*REPROKIT, "explain", a.path, b.path, "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    causes = json.loads(done.stdout)["causes"]
    assert [(cause["cause"], cause["confidence"]) for cause in causes] == [("cluster", "confirmed")]

    roles = {"id": None, "weight": None, "exclude": None, "features": FEATURES}
    alone = train_run("xgboost", tmp_path, tmp_path, rounds=2, params={"max_bin": 16}, **roles)
    cause = kit.compare(alone, a).causes[0]
    assert cause.cause == "cluster"
    assert cause.fix.endswith("set `workers: null`, `partitions: null`.")


@pytest.mark.parametrize(
    ("engine", "values", "message"),
    [
        ("xgboost", {"workers": 3, "partitions": 2}, "without rows"),
        ("xgboost", {"partitions": 100, "valid": 0.1}, "60 validation rows cannot fill"),
        ("xgboost", {"workers": 2, "device": "cuda"}, "CPU only"),
        ("xgboost", {"workers": 2, "params": {"tree_method": "exact"}}, "use hist"),
        ("xgboost", {"workers": 0}, "from 1 to 256"),
        ("xgboost", {"nodes": 2}, "would ignore nodes"),
        ("xgboost", {"cluster": "http://127.0.0.1:1"}, "would ignore cluster"),
        ("lightgbm", {"workers": 2}, "would ignore workers"),
        ("lightgbm", {"reproducible": True}, "would ignore reproducible"),
        ("h2o", {"partitions": 2}, "would ignore partitions"),
    ],
)
def test_what_cannot_be_honoured_is_refused(folder, engine, values, message):
    with pytest.raises(KitError, match=message):
        load_engine(engine).check(job_of(folder, **values))


def test_without_dask_the_message_names_the_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(KitError, match="pip install distributed"):
        load_engine("xgboost").check(job_of(folder, workers=2))
