import pytest

from tests.daemon.contests.arena import Arena


@pytest.fixture(scope="package")
def arena():
    with Arena() as arena:
        arena.ok("POST", "/v1/users", {"name": "judy", "role": "jury"})
        yield arena
