import pytest
from cluster import Cluster
from harness import PROGRAM, Sluice


@pytest.fixture
def sluice(tmp_path):
    return Sluice(tmp_path)


@pytest.fixture
def cluster(tmp_path):
    """In the same folder as `sluice`. Nothing is started yet."""
    with Cluster(PROGRAM, tmp_path) as processes:
        yield processes
