import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from kit.engines.h2o import cluster, jvm
from kit.errors import KitError

pytestmark = pytest.mark.usefixtures("java")

HOLD_A_CLUSTER = """
import sys
from kit.engines.h2o.cluster import own_cluster
with own_cluster(threads=3) as folder:
    import h2o
    (node,) = h2o.cluster().nodes
    print(node["pid"], node["num_cpus"], node["nthreads"], folder, flush=True)
    sys.stdin.read()
"""


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_two_at_once_keep_to_loopback_and_vanish_with_their_owners(tmp_path):
    with socket.create_server((jvm.HOST, 0)) as trap:
        address = f"http://{jvm.HOST}:{trap.getsockname()[1]}"
        (tmp_path / ".h2oconfig").write_text(f"[init]\nurl = {address}\nproxy = {address}\n")
        variables = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"}
        variables |= {"HOME": str(tmp_path), "http_proxy": address, "all_proxy": address}
        killed, finished = owners = [
            subprocess.Popen(
                [sys.executable, "-c", HOLD_A_CLUSTER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=variables,
                cwd=tmp_path,
                start_new_session=True,
            )
            for _ in range(2)
        ]
        with killed, finished:
            started, folders = [], []
            for owner in owners:
                pid, processors, threads, folder = owner.stdout.readline().strip().split(maxsplit=3)
                assert (processors, threads) == ("3", "3")
                java = psutil.Process(int(pid))
                assert java.environ()["DO_NOT_TRACK"] == "1"
                sockets = java.net_connections("inet")
                assert {each.type for each in sockets} == {socket.SOCK_STREAM}  # no multicast
                assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} == {jvm.HOST}
                assert sum(each.status == psutil.CONN_LISTEN for each in sockets) == 2
                started += psutil.Process(owner.pid).children(recursive=True)
                assert java in started
                folders.append(Path(folder))
            assert all(folder.is_dir() for folder in folders)
            os.killpg(killed.pid, signal.SIGKILL)  # as Jupyter kills a kernel
        assert finished.returncode == 0
        deadline = time.monotonic() + 20
        while not all(map(gone, started)) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert all(map(gone, started))
        assert not any(folder.exists() for folder in folders)
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_a_port_taken_at_the_last_moment_is_given_up(monkeypatch):
    import h2o

    before = h2o.connection()
    taken = jvm.free_port()
    with socket.create_server((jvm.HOST, taken)) as other:
        ports = iter([taken, jvm.free_port(), jvm.free_port()])
        monkeypatch.setattr(cluster, "free_port", lambda: next(ports))
        with cluster.own_cluster(threads=1):
            assert h2o.cluster().cloud_size == 1
            assert not h2o.connection().base_url.endswith(str(taken))
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert h2o.connection() is before


def test_a_jvm_that_cannot_start_says_why(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Ddb.pwd=hunter2 -XX:NoSuchOption=hunter2")
    with pytest.raises(KitError, match=r"(?s)did not start.*NoSuchOption") as error, cluster.own_cluster():
        pass
    assert "hunter2" not in str(error.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="makes POSIX executables")
def test_java_is_sought_in_the_environment_then_java_home_then_the_path(monkeypatch, tmp_path):
    javas = [tmp_path / place / "bin" / "java" for place in ("environment", "home", "path")]
    for java in javas:
        java.parent.mkdir(parents=True)
        java.touch(0o755)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "environment"))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(javas[2].parent))
    for java in javas:
        assert jvm.find_java() == java
        java.unlink()
    assert jvm.find_java() is None
    with pytest.raises(KitError, match="install Java 17"):
        jvm.require_java()
