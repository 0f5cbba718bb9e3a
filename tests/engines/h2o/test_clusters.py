"""Clouds of several JVMs, clusters that the user started, and the settings that make two of them agree."""

import re
import socket
import subprocess
import time

import h2o
import psutil
import pytest
import requests
from h2o.estimators import H2OGradientBoostingEstimator

import kit
from kit.engines import h2o as engine
from kit.engines.assemble import assemble_job
from kit.engines.h2o import jvm, sweeper
from kit.engines.h2o.attached import address_of
from kit.engines.h2o.cluster import connected
from kit.errors import KitError
from kit.execute.explain.retraining import plan
from kit.runs.store import find_runs, write_run
from tests.engines.h2o.tables import FEATURES, job_of, plots, unpacked_bytes
from tests.execute.commands import REPROKIT, running, stored_bytes, write_parameters

LOGIN = ("me", "hunter/2")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    file = tmp_path_factory.mktemp("plots") / "train.csv"
    plots().to_csv(file, index=False)
    return file


@pytest.fixture(scope="module")
def url(java, data):
    """A cluster with a login and a timezone of its own, and with a frame and a model of its owner's."""
    realm = data.with_name("realm.properties")
    realm.write_text(f"{LOGIN[0]}: {LOGIN[1]}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jvm, "_H2O_OPTIONS", (*jvm._H2O_OPTIONS, "-hash_login", "-login_conf", str(realm)))
        port = jvm.free_port()
        node = jvm.Node("theirs", port, [port], threads=3)
    try:
        assert node.listens()
        with connected(node.url, login=LOGIN):
            h2o.cluster().timezone = "Asia/Tokyo"
            frame = h2o.import_file(str(data), destination_frame="reprokit_theirs")
            H2OGradientBoostingEstimator(ntrees=1, model_id="theirs").train(FEATURES, "tall", frame)
        yield node.url
    finally:
        node.stop()


def with_login(url):
    return url.replace("://", "://me:hunter%2F2@")


def state(url):
    def ask(path):
        with requests.Session() as session:
            session.trust_env = False
            # A listing fails if one of its entries is removed meanwhile.
            answers = (session.get(f"{url}/3/{path}", auth=LOGIN) for _ in range(20))
            return next(answer for answer in answers if answer.ok).json()

    return (
        [frame["frame_id"]["name"] for frame in ask("Frames")["frames"]],
        [model["model_id"]["name"] for model in ask("Models")["models"]],
        [job["key"]["name"] for job in ask("Jobs")["jobs"] if job["status"] == "RUNNING"],
        ask("Cloud")["datafile_parser_timezone"],
    )


AS_FOUND = (["reprokit_theirs"], ["theirs"], [], "Asia/Tokyo")


@pytest.fixture
def run_of(data, tmp_path):
    def run(**given):
        job = job_of(data, engine="h2o", **{"target": "amount"} | given)
        return write_run(tmp_path / "store", *assemble_job(job, engine.train(job), seconds=1))

    return run


def test_the_fix_makes_two_nodes_agree_with_the_users_cluster(url, run_of, monkeypatch):
    jvms, addresses = [], set()
    train = H2OGradientBoostingEstimator.train

    def watched(*arguments, **keywords):
        jvms.extend(psutil.Process(node["pid"]) for node in h2o.cluster().nodes)
        sockets = [each for process in jvms for each in process.net_connections("inet")]
        addresses.update((each.type, each.laddr.ip.removeprefix("::ffff:")) for each in sockets)
        return train(*arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(H2OGradientBoostingEstimator, "train", watched)
        cloud = run_of(nodes=2, threads=1, reproducible=True)
    assert len({process.pid for process in jvms}) == 2 and not any(running(process.pid) for process in jvms)
    assert addresses == {(socket.SOCK_STREAM, jvm.HOST)}
    facts = cloud.record.training.cluster
    assert [facts[key] for key in ("nodes", "processors", "chunks", "reproducible")] == [2, 2, 8, True]
    assert cloud.record.environment["java.version"]
    assert "model.bin" in cloud.record.files and b"java.io.tmpdir" not in unpacked_bytes(cloud)

    theirs = run_of(cluster=with_login(url))
    found = kit.compare(cloud, theirs)
    assert found.verdict != "identical" and found.causes[0].cause == "cluster"
    assert re.findall(r"`(\w+): (\w+)`", found.causes[0].fix) == [("chunk_size", str(facts["chunk_size"]))]
    mended = run_of(cluster=with_login(url), chunk_size=facts["chunk_size"])
    assert mended.record.training.cluster["chunk_layout"] == facts["chunk_layout"]
    assert kit.compare(cloud, mended).verdict == "identical"

    assert state(url) == AS_FOUND
    assert plan(cloud, theirs)[1] == [f"send the rows to the cluster named by {url}, and train there"]


def test_a_failure_and_cross_validation_leave_the_cluster_as_it_was(url, run_of):
    folds = {"nfolds": 2, "keep_cross_validation_predictions": True}
    run = run_of(cluster=with_login(url), target="cover", task="classification", valid=0.2, params=folds)
    assert run.record.training.cluster["valid_layout"][-1] == 600
    with pytest.raises(KitError, match="H2O refused"):
        run_of(cluster=with_login(url), params={"min_rows": 1e6})
    assert state(url) == AS_FOUND


def test_a_killed_kernel_leaves_nothing_in_the_cluster_and_no_password_is_stored(url, data, tmp_path):
    values = {"engine": "h2o", "data": str(data), "target": "tall", "features": FEATURES}
    file = write_parameters(tmp_path, cluster=with_login(url), rounds=100_000, **values)
    command = [*REPROKIT, "run", file, "--store", tmp_path / "store", "--timeout", "120"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as runner:
        while len(state(url)[1]) < 2:  # until its model is being built
            assert runner.poll() is None
            time.sleep(0.2)
        started = psutil.Process(runner.pid).children(recursive=True)
        next(each for each in started if sweeper.__file__ in each.cmdline()).parent().kill()
        printed, _ = runner.communicate()
    (run,) = find_runs(tmp_path / "store")
    assert (run.record.status, run.record.parameters["cluster"]) == ("crashed", url)
    assert b"hunter" not in stored_bytes(run) + printed
    deadline = time.monotonic() + 30
    while state(url) != AS_FOUND and time.monotonic() < deadline:
        time.sleep(0.1)
    assert state(url) == AS_FOUND


def test_a_wrong_login_and_another_release_are_refused(url, run_of, monkeypatch):
    with pytest.raises(KitError, match="If it asks for a login") as refusal:
        run_of(cluster=url.replace("://", "://me:guess@"))
    assert "guess" not in str(refusal.value)
    release = h2o.__version__
    monkeypatch.setattr(h2o, "__version__", "3.44.0.1")
    with pytest.raises(KitError, match=f"set packages: h2o=={release}"):
        run_of(cluster=with_login(url))


def test_a_notify_file_attaches_and_a_password_among_jvm_options_is_not_stored(
    java, run_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Ddb.pwd=hunter2é/<\\ -Xmx1g")
    port = jvm.free_port()
    node = jvm.Node("theirs", port, [port], threads=1)
    try:
        assert node.listens()
        (tmp_path / "notify").write_text(f"{jvm.HOST}:{port}\njob_1700000000000_0001\n")
        run = run_of(cluster=str(tmp_path / "notify"), rounds=1)
    finally:
        node.stop()
    assert "model.bin" in run.record.files
    assert b"hunter2" not in unpacked_bytes(run)


def test_addresses(tmp_path):
    assert address_of("https://me:a%40b@leader.test:8443/h2o/") == (
        "https://leader.test:8443/h2o",
        ("me", "a@b"),
    )
    (tmp_path / "empty").touch()
    for cluster in (tmp_path / "empty", tmp_path / "leader:54321", "http://me:hunter2@leader"):
        with pytest.raises(KitError, match="a URL with a port") as refusal:
            address_of(str(cluster))
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"threads": 2}, "threads cannot be set"),
        ({"params": {"nthreads": 2}}, "threads cannot be set"),
        ({"cluster": "me:hunter2@leader:54321"}, "^cluster seems to hold a login"),
        ({"nodes": 1}, "nodes cannot be set"),
        ({"reproducible": True}, "reproducibleHistos"),
        ({"chunk_size": 5_000_000}, "4000000 at most"),
        ({"chunk_size": 5000, "params": {"auto_rebalance": True}}, "would undo"),
    ],
)
def test_what_a_running_cluster_cannot_honour_is_refused(given, message, data):
    with pytest.raises(KitError, match=message):
        engine.check(job_of(data, **{"cluster": "http://127.0.0.1:1"} | given))
