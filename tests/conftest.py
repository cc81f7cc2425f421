import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A suite that runs as a background job ignores Ctrl-C, and the commands that it starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

os.umask(0o022)  # runs have another uid, and must be able to read what the tests show them

# Builds are cached by content, so one folder serves every test and every later run of the suite.
os.environ["XDG_CACHE_HOME"] = os.environ.get("JUDGE_TEST_CACHE") or str(
    Path(__file__).parents[1] / ".test_cache"
)


@pytest.fixture(scope="session")
def sandbox():
    from judged.sandbox import Sandbox

    with Sandbox(backend=os.environ.get("JUDGE_TEST_SANDBOX", "native")) as sandbox:
        yield sandbox


@pytest.fixture
def native(sandbox):
    if sandbox.backend != "native":
        pytest.skip("tests a control of the host's kernel, which a run under gVisor never meets")


@pytest.fixture
def namespaces(sandbox):
    if "namespaces" in sandbox.missing:
        pytest.skip("needs namespaces")
