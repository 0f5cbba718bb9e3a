import pytest

from kit.engines.h2o.cluster import own_cluster
from kit.engines.h2o.jvm import find_java
from tests.conftest import missing_tool


@pytest.fixture(scope="session")
def java():
    return find_java() or missing_tool("Java")


@pytest.fixture(scope="module")
def folder(java):
    """A running cluster's folder. The `h2o` package is connected to that cluster."""
    with own_cluster(threads=2) as folder:
        yield folder
