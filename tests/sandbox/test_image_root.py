"""A command that is shown an unpacked image in place of the host's files."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from judged.errors import JudgeError
from judged.sandbox import Command
from tests.sandbox.conftest import limits


@pytest.fixture
def image(tmp_path, marker):
    """The host's shell and `cat`, with links that would lead to the marker if the host followed them."""
    root = tmp_path / "image"
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/sh", "/bin/cat"], text=True))
    for path in {library.rstrip(":") for library in libraries} | {"/bin/true"}:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    for folder in ("etc", "root"):
        (root / folder).mkdir()
        (root / folder / "word").write_text(folder)
    (root / "outside").symlink_to(marker.parent)
    (root / "etc/outside").symlink_to(marker)
    (root / "etc/up").symlink_to("../" * 20 + str(marker))
    return str(root)


def cat(image, *paths, secret=False):
    return Command(argv=("/bin/cat", *paths), limits=limits(), root=image, secret=secret)


@pytest.mark.parametrize("secret", [False, True])
def test_it_sees_the_image_and_nothing_of_the_host(full, image, secret):
    others = "/etc/outside", "/etc/up", "/outside/1.ans", "/root/word", "/usr/bin/env", "/etc/ld.so.cache"
    assert full.run(cat(image, "/etc/word", *others, secret=secret)).stdout == b"etc"


def test_a_secret_command_gets_copies_of_the_images_files(full, image):
    if full.backend == "gvisor":
        pytest.skip("gVisor numbers inodes itself")
    shown, secret = (full.run(cat(image, "/proc/self/maps", secret=each)).stdout for each in (False, True))
    inode = str(Path(image, "bin/cat").stat().st_ino).encode()
    assert inode in shown.split()
    assert not set(re.findall(rb" (\d+) +/", shown)) & set(re.findall(rb" (\d+) +/", secret))


def test_a_host_that_cannot_enter_an_image_says_so(sandbox, image):
    if "namespaces" in sandbox.missing:
        with pytest.raises(JudgeError, match="cannot enter an image"):
            sandbox.run(cat(image))
    with pytest.raises(JudgeError, match="cannot read the image"):
        sandbox.run(cat(f"{image}-absent"))
