import pytest

from judged.folders import cache_folder
from tests.check.making import Draft


@pytest.fixture
def cache(tmp_path):
    """With the suite's builds, and no results."""
    folder = tmp_path / "cache"
    folder.mkdir()
    for name in ("builds", "support"):
        (cache_folder() / name).mkdir(mode=0o700, exist_ok=True)
        (folder / name).symlink_to(cache_folder() / name)
    return folder


@pytest.fixture
def draft(tmp_path, sandbox, cache):
    return Draft(tmp_path / "echo", sandbox, cache)


@pytest.fixture
def runs(sandbox, one_core, monkeypatch):
    """The CPU limit and the input of each run that the sandbox makes. Builds are left out."""
    seen, run = [], sandbox.run

    def recorded(command, stdin=b"", cancel=None):
        outcome = run(command, stdin, cancel)  # which raises for a guess that an earlier check gave up
        if command.policy == "run":
            seen.append((command.limits.cpu_ms, stdin if isinstance(stdin, bytes) else stdin.read_bytes()))
        return outcome

    monkeypatch.setattr(sandbox, "run", recorded)
    return seen


@pytest.fixture
def one_core(sandbox):
    """So that nothing is run on a guess."""
    jobs, sandbox.jobs = sandbox.jobs, 1
    yield
    sandbox.jobs = jobs
