import pytest

from tests.web.site import Site


@pytest.fixture(scope="package")
def site():
    """Tests keep apart by using their own users, problems and contests."""
    with Site() as site:
        yield site
