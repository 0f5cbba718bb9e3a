"""A real S3 server for a test, behind a relay that shows the requests and can be cut."""

import re
import secrets
import select
import socket
import socketserver
import threading
from contextlib import suppress

import pytest

from benchmarks.s3_server import BUCKET, HOST, find_weed, serving, variables
from tests.conftest import missing_tool


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, server):
        super().__init__((HOST, 0), _Forward)
        self.server, self.requests = server, []
        self.before = lambda method, path: True  # False drops the request
        self.store = f"s3://{BUCKET}/{secrets.token_hex(4)}"


class _Forward(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        with suppress(OSError), socket.create_connection((HOST, relay.server.port)) as upstream:
            other = {self.request: upstream, upstream: self.request}
            while chunk := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                if found := re.match(rb"([A-Z]+) (/\S*) HTTP/1.1\r\n", chunk):
                    relay.requests.append(request := (found[1].decode(), found[2].decode()))
                    if not relay.before(*request):
                        return
                other[ready].sendall(chunk)


@pytest.fixture(scope="module")
def s3_server():
    with serving(find_weed() or missing_tool("SeaweedFS (weed)")) as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    from s3fs import S3FileSystem

    with Relay(s3_server) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        for name, value in variables(relay.server_address[1]).items():
            monkeypatch.setenv(name, value)
        for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        S3FileSystem.clear_instance_cache()
        yield relay
        S3FileSystem.clear_instance_cache()
        relay.shutdown()
