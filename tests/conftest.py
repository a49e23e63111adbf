import pytest
from harness import Sluice


@pytest.fixture
def sluice(tmp_path):
    return Sluice(tmp_path)
