import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from judged.sandbox import MIB, PROGRAM, Command, Limits, Sandbox

ROOMY = {"cpu_ms": 60_000, "wall_ms": 120_000, "memory_bytes": 256 * MIB}


def limits(**changes):
    return Limits(**ROOMY | changes)


class Probe:
    """Runs probe.c, in the sandbox or bare. A bare run shows that an attempt works when nothing stops it."""

    def __init__(self, sandbox, folder):
        self.sandbox, self.folder, self.path = sandbox, folder, folder / "probe"

    def command(self, *words, policy="run", collect=(), **changes):
        return Command(
            argv=(f"{PROGRAM}/probe", *map(str, words)),
            limits=limits(**changes),
            program=str(self.folder),
            policy=policy,
            collect=collect,
        )

    def __call__(self, *words, stdin=b"", **options):
        return self.sandbox.run(self.command(*words, **options), stdin)

    def bare(self, *words, **options):
        with tempfile.TemporaryDirectory() as folder:
            return subprocess.run(
                [self.path, *map(str, words)], cwd=folder, stdout=subprocess.PIPE, **options
            )


@pytest.fixture(scope="session")
def probe(sandbox, tmp_path_factory):
    source = Path(__file__).with_name("probe.c")
    built = Path(os.environ["XDG_CACHE_HOME"], "probe")
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        built.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["gcc", "-w", "-pthread", source, "-o", built], check=True)
    folder = tmp_path_factory.mktemp("probe")
    shutil.copy(built, folder / "probe")
    for path in (folder, folder / "probe"):
        path.chmod(0o755)
    return Probe(sandbox, folder)


@pytest.fixture
def open_folder():
    """A folder that any uid may use, so that only the sandbox stands between a run and its content."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture
def marker(open_folder):
    path = open_folder / "1.ans"
    path.write_text("MARKER_4711\n")
    path.chmod(0o666)
    return path


@pytest.fixture(scope="session")
def full(sandbox):
    """A sandbox like the daemon's."""
    if sandbox.missing:
        pytest.skip("needs the full sandbox")
    with Sandbox(jobs=2, full=True, backend=sandbox.backend) as full:
        yield full
