"""Archives for the tests: a tiny system made of this machine's shell, as a tar file or as a container."""

import gzip
import hashlib
import io
import json
import re
import subprocess
import tarfile
from functools import cache
from pathlib import Path

# A language that needs only a shell. Its tool exists in the image alone, and tells which image it is in.
PROFILE = """
name = "Toy"
extensions = [".sh"]
tools = { toy = "toy" }
probe = 'echo "version=Toy $("$toy" -c "echo \\$EDITION")"'
interpreted = true
entry = "file"
compile = "{toy} -n {entry}"
run = "{toy} {program}/{entry}"
self_test = 'read line; echo "$line"'

[variables]
flags = "--plain"
"""
SAYS_EDITION = b'echo "$EDITION"\n'


def member(name, content=b"", **fields):
    header = tarfile.TarInfo(name)
    header.size, header.mode = len(content), 0o755
    for field, value in fields.items():
        setattr(header, field, value)
    return header, content


def link(name, target, type=tarfile.SYMTYPE):
    return member(name, type=type, linkname=target)


def packed(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for header, content in members:
            archive.addfile(header, io.BytesIO(content))
    return out.getvalue()


@cache
def _shell_files():
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/sh"], text=True))
    return {path: Path(path).read_bytes() for path in ("/bin/sh", *libraries)}


def toy(edition, folder="usr/bin"):
    return member(f"{folder}/toy", f'#!/bin/sh\nexport EDITION={edition}\nexec /bin/sh "$@"\n'.encode())


def system(edition="one"):
    shell = [member(f".{path}", content) for path, content in _shell_files().items()]
    return [*shell, toy(edition)] if edition else shell


def container(layers, kind="oci", env=()):
    """An OCI archive with gzipped layers, or one as `docker save` writes it."""
    blobs = {}

    def blob(content, media_type):
        digest = hashlib.sha256(content).hexdigest()
        blobs[f"blobs/sha256/{digest}"] = content
        kind = f"application/vnd.oci.image.{media_type}"
        return {"mediaType": kind, "digest": f"sha256:{digest}", "size": len(content)}

    tars = [packed(layer) for layer in layers]
    diffs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(tar).hexdigest()}" for tar in tars]}
    config = {"architecture": "amd64", "os": "linux", "config": {"Env": list(env)}, "rootfs": diffs}
    if kind == "docker":
        names = [f"{number}/layer.tar" for number in range(len(tars))]
        manifest = [{"Config": "config.json", "RepoTags": ["toy:latest"], "Layers": names}]
        texts = {"config.json": config, "manifest.json": manifest}
        blobs = dict(zip(names, tars, strict=True))
    else:
        manifest = {
            "schemaVersion": 2,
            "config": blob(json.dumps(config).encode(), "config.v1+json"),
            "layers": [blob(gzip.compress(tar, 1), "layer.v1.tar+gzip") for tar in tars],
        }
        index = {"schemaVersion": 2, "manifests": [blob(json.dumps(manifest).encode(), "manifest.v1+json")]}
        texts = {"index.json": index, "oci-layout": {"imageLayoutVersion": "1.0.0"}}
    files = blobs | {name: json.dumps(value).encode() for name, value in texts.items()}
    return packed(member(name, content) for name, content in files.items())


def write_problem(folder, edition):
    """A problem that only the toy of this edition solves."""
    texts = {
        "problem.yaml": "problem_format_version: 2025-09\nname: Edition\nlimits: {time_limit: 5}\n",
        "statement/problem.en.md": "Which edition?\n",
        "data/secret/1.in": "?\n",
        "data/secret/1.ans": f"{edition}\n",
        "submissions/accepted/says.sh": SAYS_EDITION.decode(),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder, folder / "submissions/accepted/says.sh"
