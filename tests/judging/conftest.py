import pytest

from judged.folders import cache_folder
from judged.judging.engine import Engine
from tests.judging.making import Maker


@pytest.fixture(scope="session")
def engine(sandbox):
    return Engine(sandbox, cache_folder())


@pytest.fixture
def make(tmp_path):
    return Maker(tmp_path)
