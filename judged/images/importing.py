"""Makes an image from a root file system's tar, an OCI or `docker save` archive, or a registry's reference.

skopeo fetches and checks a container's layers. They are then read like any other archive.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from judged.errors import InputError, JudgeError
from judged.images.roots import ENVIRONMENT
from judged.images.tree import MAX_BYTES, FileTree

Say = Callable[[str, int], None]  # what is under way, and the bytes so far

_REFERENCE = (
    r"(docker://)?([a-z0-9][\w.-]*(:\d+)?/|\[::1\](:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:[\w.-]+)?(@sha256:\w+)?"
)
_LOOPBACK = r"docker://(localhost|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?/"
_MACHINES = {3: "x86", 40: "arm", 62: "x86_64", 183: "aarch64", 21: "ppc64", 22: "s390x", 243: "riscv64"}


class _Blob(Struct):
    digest: str

    def path(self, folder: Path) -> Path:
        return folder / os.path.basename(self.digest.partition(":")[2])


class _LayerList(Struct):
    config: _Blob
    layers: list[_Blob]


class _ContainerSettings(Struct):
    Env: list[str] | None = None


class _ContainerConfig(Struct):
    config: _ContainerSettings | None = None


def import_image(source: str, archive: Path, say: Say) -> None:
    """Writes the image's tar file at `archive`, using its folder for drafts. Raises InputError."""
    work = archive.parent
    try:
        with tempfile.TemporaryFile(dir=work) as contents:
            tree = FileTree(contents, lambda size: say("Reading", size))
            container = _as_container(source, tree, work)
            if container:
                contents.truncate(0)
                tree = FileTree(contents, lambda size: say("Reading the layers", size))
                _copy_layers(container, work, say)
                _add_layers(tree, work / "layers")
            _check_system(tree)
            say("Writing the image", 0)
            tree.write(archive)
    except InputError as error:
        raise InputError(f"cannot use {source} as an image: {error}") from None


def _as_container(source: str, tree: FileTree, work: Path) -> str | None:
    """What skopeo calls the source. None if it is a root file system, which is then in `tree`."""
    if os.path.isdir(source):
        raise InputError("it is a folder; pack it first, with `tar -C FOLDER -cf FILE.tar .`")
    if not os.path.exists(source):
        if re.search(r"\.(tar|tgz|txz|gz|xz|bz2|zst|oci)$", source) or not re.fullmatch(_REFERENCE, source):
            raise InputError("there is no such file, and it is no registry's reference such as HOST/NAME:TAG")
        return "docker://" + source.removeprefix("docker://")
    if not (os.path.isfile(source) and os.access(source, os.R_OK)):
        raise InputError("it is not a file that you may read")
    tree.add_archive(Path(source))
    for mark, transport in (("manifest.json", "docker-archive"), ("oci-layout", "oci-archive")):
        if tree.head(mark) is not None and tree.head("bin/sh") is None:
            tree.write(work / "container.tar")  # so that skopeo unpacks nothing that we have not checked
            return f"{transport}:container.tar"
    return None


def _copy_layers(container: str, work: Path, say: Say) -> None:
    skopeo = shutil.which("skopeo")
    if not skopeo:
        raise JudgeError("container archives and registries need skopeo; install the package of that name")
    options = ["--quiet", "--dest-decompress"]
    if re.match(_LOOPBACK, container):  # plain HTTP, as Docker allows there
        options.append("--src-tls-verify=false")
    command = [skopeo, "--tmpdir", ".", "copy", *options, container, "dir:layers"]
    with (
        tempfile.TemporaryFile(dir=work) as said,
        subprocess.Popen(command, cwd=work, stdin=subprocess.DEVNULL, stdout=said, stderr=said) as process,
    ):
        try:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
                with suppress(FileNotFoundError):
                    size = sum(path.stat().st_size for path in (work / "layers").iterdir())
                    if size > MAX_BYTES:
                        raise InputError(f"it unpacks to more than {MAX_BYTES >> 30} GiB")
                    say("Fetching the layers", size)
        finally:
            process.kill()
        if process.returncode:
            said.seek(0)
            last = said.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError("skopeo says: " + re.sub(r'^time=.*? msg="|"\s*$', "", last)[:400])


def _add_layers(tree: FileTree, folder: Path) -> None:
    try:
        manifest = msgspec.json.decode((folder / "manifest.json").read_bytes(), type=_LayerList)
        config = msgspec.json.decode(manifest.config.path(folder).read_bytes(), type=_ContainerConfig).config
    except msgspec.DecodeError as error:
        raise InputError(f"its manifest is in no format that the judge reads ({error})") from None
    for layer in manifest.layers:
        tree.add_archive(layer.path(folder), layer=True)
    if config and config.Env:  # it says where the tools are, so it belongs under the digest
        tree.add_file(ENVIRONMENT, "\n".join(config.Env).encode())


def _check_system(tree: FileTree) -> None:
    shell = tree.head("bin/sh")
    if shell is None:
        raise InputError("it has no /bin/sh; its top folder must be a system's root, with bin and usr in it")
    with open("/proc/self/exe", "rb") as own:
        ours = own.read(64)
    if shell.startswith(b"\x7fELF") and _machine(shell) != _machine(ours):
        raise InputError(f"it is for {_machine(shell)} processors, and this machine's is {_machine(ours)}")


def _machine(header: bytes) -> str:
    """The processor that an ELF file is for."""
    number = int.from_bytes(header[18:20], "big" if header[5:6] == b"\2" else "little")
    return _MACHINES.get(number, f"type {number}")
