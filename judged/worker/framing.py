"""Messages on a pipe: MessagePack, each after its length."""

import struct
from collections.abc import Iterator
from typing import IO

import msgspec

LENGTH = struct.Struct("!I")


def frame(message: msgspec.Struct) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body


def frames(pipe: IO[bytes]) -> Iterator[bytes]:
    """Each message, still encoded, until the pipe ends."""
    while len(header := pipe.read(LENGTH.size)) == LENGTH.size:
        yield pipe.read(*LENGTH.unpack(header))
