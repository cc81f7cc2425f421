import pytest

from tests.web.site import Site


@pytest.fixture(scope="package")
def site():
    """Tests keep apart by using their own users, problems and contests."""
    with Site(trusted_proxies=["127.0.0.8/31"]) as site:
        yield site
