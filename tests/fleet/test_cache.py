"""A machine's copies of files are made again when they are lost, and one bad file fails only its own jobs."""

import asyncio
import hashlib
import shutil

from judged.fleet.cache import DamagedFiles, FileCache

GOOD, BAD = (hashlib.sha256(text).hexdigest() for text in (b"good", b"bad!"))


async def download(pieces):
    return memoryview(b"good" * len(pieces))


async def held(cache, *hashes):
    """The files that could not be had."""
    try:
        async with cache.holding(dict.fromkeys(hashes, 4)):
            return ()
    except DamagedFiles as damage:
        return damage.hashes


def test_a_deleted_folder_is_made_again(tmp_path):
    cache = FileCache(folder := tmp_path / "cache/fleet/one", 1 << 20, download)
    shutil.rmtree(tmp_path / "cache")
    assert asyncio.run(held(cache, GOOD)) == ()
    assert (folder / GOOD).read_bytes() == b"good"
    assert [path.stat().st_mode & 0o777 for path in (folder, tmp_path / "cache")] == [0o700, 0o700]


def test_a_damaged_file_fails_no_job_that_only_shares_its_transfer(tmp_path):
    async def both():
        cache = FileCache(tmp_path, 1 << 20, download)
        return await asyncio.gather(held(cache, GOOD, BAD), held(cache, GOOD), held(cache, BAD))

    assert asyncio.run(both()) == [(BAD,), (), (BAD,)]
