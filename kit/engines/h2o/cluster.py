"""A cluster of the kit's own, and quiet talk with any cluster."""

from __future__ import annotations

import hashlib
import io
import os
import secrets
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from kit.engines.h2o.jvm import HOST, Node, free_port
from kit.errors import KitError

_ATTEMPTS = 3  # another process may take a free port before the JVM does


@contextmanager
def own_cluster(*, threads: int | None = None, nodes: int = 1, reproducible: bool = False) -> Iterator[Path]:
    """Start the JVMs, point the `h2o` package at their leader, and yield a folder that lasts as they do."""
    name = f"reprokit-{secrets.token_hex(8)}"
    for _ in range(_ATTEMPTS):
        ports: set[int] = set()
        while len(ports) < nodes:
            ports.add(free_port())
        with ExitStack() as running:
            cloud = []
            for port in sorted(ports):  # the lowest leads
                cloud.append(Node(name, port, sorted(ports), threads=threads, reproducible=reproducible))
                running.callback(cloud[-1].stop)
            failed = next((node for node in cloud if not node.listens()), None)
            if failed is None:
                cloud[0].await_members(nodes)
                with connected(cloud[0].url, name=name):
                    yield cloud[0].folder
                return
            log = failed.log()
    raise KitError(f"H2O did not start; it works with Java 8 to 17. The end of its log:\n{log}")


def key_prefix(folder: Path) -> str:
    """The start of every key that one training makes in a cluster. Its folder's name is random."""
    return f"reprokit_{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}_"


@contextmanager
def connected(url: str, *, name: str | None = None, login: tuple[str, str] | None = None) -> Iterator[None]:
    """The package has one connection for the whole process. The user's own comes back afterwards."""
    from h2o import h2o as client
    from h2o.backend import H2OConnection

    direct = ",".join(filter(None, [HOST, os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
    how: dict[str, Any] = {"proxy": "(default)", "verbose": False, "strict_version_check": False}
    with ExitStack() as undo:
        undo.enter_context(_variable("no_proxy", direct))
        try:
            with quietly():
                connection = H2OConnection.open(url=url, name=name, auth=login, **how)
        except (KitError, AttributeError, KeyError, TypeError):  # what answers may be no H2O at all
            raise KitError(
                f"no healthy H2O cluster answers at {url}. If it asks for a login, put that in the URL, "
                "as in https://user:password@host:54321"
            ) from None
        undo.callback(setattr, client, "h2oconn", client.h2oconn)
        undo.callback(connection.close)
        client.h2oconn = connection
        yield


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update({} if before is None else {name: before})


@contextmanager
def quietly() -> Iterator[None]:
    """No telemetry, no progress bars and no warnings, which quote the data. H2O's errors become KitErrors."""
    from h2o import exceptions

    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(), _variable("DO_NOT_TRACK", "1"):
            warnings.simplefilter("ignore")
            yield
    except exceptions.H2OConnectionError:
        raise KitError(
            "the H2O cluster does not answer. If it ran out of memory, allow it more, "
            "as with JAVA_TOOL_OPTIONS=-Xmx16g"
        ) from None
    except exceptions.H2OResponseError as error:
        raise KitError(f"H2O refused: {_reason(error.args[0].msg)}") from None
    except (exceptions.H2OError, OSError) as error:  # a failed job is an OSError
        raise KitError(f"H2O failed: {_reason(str(error))}") from None


def _reason(message: str) -> str:
    """H2O's own words, without its stack trace and the name that it made up for the model."""
    message = message.partition("stacktrace:")[0]
    if complaints := message.split("ERRR on field: _")[1:]:
        return " ".join(complaint.partition("\n")[0] for complaint in complaints)
    return message.rpartition("Exception: ")[2].strip()[:500]
