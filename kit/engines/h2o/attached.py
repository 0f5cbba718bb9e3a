"""A cluster that the user started. It is left as it was found."""

from __future__ import annotations

import re
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from kit import locations
from kit.engines.h2o import sweeper
from kit.engines.h2o.cluster import connected, key_prefix, quietly
from kit.engines.h2o.jvm import start_outliving
from kit.errors import KitError

_ADDRESS = re.compile(r"https?://([\w-]+\.)*[\w-]+:\d{1,5}(/[\w-]+)*")


def address_of(cluster: str) -> tuple[str, tuple[str, str] | None]:
    """The URL and the login, from a URL or from a notify file, whose first line is the leader's address."""
    shown, url = locations.without_credentials(cluster), cluster
    forms = "a URL with a port, such as http://host:54321, or the file that H2O's driver writes with -notify"
    if not cluster.startswith(("http://", "https://")):
        if not locations.exists(cluster):
            raise KitError(f"cluster: {shown} does not exist. Give {forms}")
        url = locations.read_bytes(cluster).decode(errors="replace").partition("\n")[0].strip()
        url = url if locations.is_url(url) else f"http://{url}"
    bare = locations.without_credentials(url).rstrip("/")
    if not _ADDRESS.fullmatch(bare):
        raise KitError(f"cluster: {shown} gives no address. Give {forms}")
    parts = urlsplit(url)
    return bare, (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


@contextmanager
def attached_cluster(cluster: str) -> Iterator[Path]:
    """Point the `h2o` package at the cluster, and yield a local folder. Keys named after it go with it."""
    import h2o

    url, login = address_of(cluster)
    with connected(url, login=login):
        if (version := h2o.cluster().version) != h2o.__version__:
            raise KitError(
                f"the cluster at {url} runs H2O {version}, and the h2o package is {h2o.__version__}: "
                f"set packages: h2o=={version}"
            )
        with quietly():
            session = str(h2o.connection().session_id)
        folder = Path(tempfile.mkdtemp(prefix="reprokit-h2o-"))
        mark = key_prefix(folder)
        orders = {"url": url, "login": login, "mark": mark, "session": session, "folder": str(folder)}
        helper = start_outliving(["-P", sweeper.__file__], orders, stderr=subprocess.DEVNULL)
        try:
            yield folder
        finally:
            helper.communicate()
            if helper.returncode:
                warnings.warn(f"Keys that hold {mark} may be left in the cluster at {url}.", stacklevel=1)
