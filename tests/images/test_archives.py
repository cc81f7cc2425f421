"""What comes of each kind of archive, sound or not."""

import gzip
import lzma
import os
import shutil
import stat
import tarfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judged.errors import InputError, JudgeError
from judged.images import tree
from judged.images.importing import import_image
from judged.images.roots import environment, root_of
from judged.memo import hash_of
from tests.images.making import container, link, member, packed, system, toy

needs_skopeo = pytest.mark.skipif(not shutil.which("skopeo"), reason="skopeo is not installed")


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Imports an archive's bytes, and returns the digest and the unpacked root."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(content):
        shutil.rmtree(tmp_path / "work", ignore_errors=True)
        (tmp_path / "work").mkdir()
        (tmp_path / "my: given").write_bytes(content)
        import_image(str(tmp_path / "my: given"), archive := tmp_path / "work/image.tar", lambda *_: None)
        return (digest := hash_of(archive)), Path(root_of(digest, str(archive)))

    return run


def test_the_digest_goes_by_the_files_and_not_by_their_packing(imported):
    plain = packed(system())
    same = [plain, gzip.compress(plain, 1), lzma.compress(plain, preset=0), packed(reversed(system()))]
    assert len({imported(content)[0] for content in same}) == 1
    assert imported(packed(system("two")))[0] != imported(plain)[0]


def test_links_and_times_survive(imported):
    extra = [
        member("a", b"1", mtime=12345, mode=0o600),
        link("b", "./a", tarfile.LNKTYPE),
        link("etc/c", "/a"),
    ]
    _, root = imported(packed(system() + extra))
    assert (root / "b").samefile(root / "a") and (root / "etc/c").samefile(root / "a")
    assert ((root / "a").stat().st_mtime, stat.S_IMODE((root / "a").stat().st_mode)) == (12345, 0o644)


def test_devices_setuid_and_links_to_the_host_are_made_harmless(imported):
    harmful = [
        member("usr/disk", type=tarfile.BLKTYPE, devmajor=8),
        member("usr/pipe", type=tarfile.FIFOTYPE),
        member("usr/su", b"x", mode=0o6777),
        member("/absolute", b"x"),
        member("closed", type=tarfile.DIRTYPE, mode=0),
        link("usr/here", "."),
        link("usr/up", "here/../../../.."),
        link("usr/secret", "/etc/passwd"),
    ]
    _, root = imported(packed(system() + harmful))
    for path in root.rglob("*"):
        assert path.resolve().is_relative_to(root)
        assert path.is_symlink() or stat.filemode(path.stat().st_mode) in ("drwxr-xr-x", "-rwxr-xr-x")
    assert (root / "absolute").exists() and not os.path.lexists(root / "usr/disk")


PATHS = st.lists(st.sampled_from(["a", "b", "..", ".", ""]), min_size=1, max_size=4).map("/".join)
KINDS = st.sampled_from([tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.DIRTYPE, tarfile.REGTYPE])


@given(st.lists(st.tuples(PATHS.map(lambda path: path.replace("..", "a")), PATHS, KINDS), max_size=6))
def test_no_mix_of_links_leads_outside(tmp_path_factory, members):
    folder = tmp_path_factory.mktemp("links").resolve()
    (folder / "given").write_bytes(packed(link(*each) for each in members))
    with open(folder / "contents", "w+b") as contents:
        files = tree.FileTree(contents)
        try:
            files.add_archive(folder / "given")
        except InputError:
            return
        files.unpack(folder / "root")
    for path in (folder / "root").rglob("*"):
        assert Path(os.path.realpath(path)).is_relative_to(folder / "root")


def for_other_processors():
    (header, shell), *rest = system()
    return packed([(header, shell[:18] + b"\xf3\0" + shell[20:]), *rest])


def announcing(size, **fields):
    return member("big", size=size, **fields)[0].tobuf(tarfile.GNU_FORMAT) + bytes(4096)


REFUSED = {
    "leaves it": lambda: packed([*system(), member("../outside", b"x")]),
    "leads through 'etc'": lambda: packed([*system(), link("etc", "/tmp"), member("etc/outside", b"x")]),
    "no file in it": lambda: packed([*system(), link("mine", "/etc/passwd", tarfile.LNKTYPE)]),
    "cannot be the name": lambda: packed([*system(), member("x" * 300)]),
    "more than 16 GiB": lambda: announcing(1 << 40),
    "100 times its size": lambda: gzip.compress(announcing(1 << 30)),
    "absurd size": lambda: member("a")[0].tobuf() + announcing(1 << 32, type=tarfile.XHDTYPE),
    "broken: unexpected end": lambda: packed(system())[:20_000],
    "cut short": lambda: member("a")[0].tobuf(),
    "broken: CRC": lambda: gzip.compress(packed(system()), 1)[:-8] + bytes(8),
    "not a tar file": lambda: b"<html>Not found</html>",
    "zstd": lambda: b"\x28\xb5\x2f\xfd" + bytes(range(200)),
    "no /bin/sh": lambda: packed([member("rootfs/bin/sh")]),
    "for riscv64 processors": for_other_processors,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_an_archive_that_cannot_be_made_safe_is_refused_with_the_cause(imported, tmp_path, cause):
    with pytest.raises(InputError, match=f"^cannot use .*my: given as an image: .*{cause}"):
        imported(REFUSED[cause]())
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["my: given", "work"]


def test_too_many_files_are_refused(imported, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILES", 50)
    with pytest.raises(InputError, match="more than 50 files"):
        imported(packed([*system(), member("a/" * 60 + "b")]))


@needs_skopeo
@pytest.mark.parametrize("kind", ["oci", "docker"])
def test_a_containers_layers_are_laid_over_each_other(imported, kind):
    first = [*system(), member("gone", b"1"), member("old/a", b"1"), member("kept/a", b"1")]
    second = [member(".wh.gone"), member("old/b"), member("old/.wh..wh..opq"), member("kept/b"), toy("two")]
    _, root = imported(container([first, second], kind, env=["PATH=/opt/bin:/bin"]))
    found = sorted(str(path.relative_to(root)) for path in root.glob("[gok.]*/*"))
    assert (found, (root / "gone").exists()) == (["kept/a", "kept/b", "old/b"], False)
    assert "two" in (root / "usr/bin/toy").read_text()
    assert environment(str(root)) == {"PATH": "/opt/bin:/bin"}


@needs_skopeo
def test_a_containers_layers_get_the_same_checks(imported):
    with pytest.raises(InputError, match="leaves it"):
        imported(container([system(), [member("../outside")]]))
    with pytest.raises(InputError, match=r"skopeo says: .*[Dd]igest"):
        imported(container([system()], "docker").replace(b"EDITION=one", b"EDITION=two"))


def test_a_root_that_changed_is_unpacked_again_and_a_damaged_archive_is_reported(imported, tmp_path):
    digest, root = imported(packed(system()))
    archive = tmp_path / "work/image.tar"
    (root / "usr/bin/toy").unlink()
    assert Path(root_of(digest, str(archive)), "usr/bin/toy").exists()
    shutil.rmtree(tmp_path / "cache")
    archive.write_bytes(archive.read_bytes().replace(b"EDITION=one", b"EDITION=two"))
    with pytest.raises(JudgeError, match="does not match its digest"):
        root_of(digest, str(archive))
