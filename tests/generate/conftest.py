import pytest

from tests.check.conftest import cache, one_core, runs  # noqa: F401
from tests.generate.making import Ruled


@pytest.fixture
def ruled(tmp_path, sandbox, cache):  # noqa: F811
    return Ruled(tmp_path / "repository/echo", sandbox, cache)
