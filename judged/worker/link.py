"""A child process's end of its pipes. The child lives only as long as its parent holds the other end."""

import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Self, TypeVar

import msgspec

from judged.worker.framing import frame, frames

_CLEAN_UP_SECONDS = 5
_NICENESS = 5  # so that the daemon answers promptly with every core judging; CPU time decides verdicts
R = TypeVar("R")


class Link(Generic[R]):
    def __init__(self, decode: Callable[[bytes], R]) -> None:
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # a stray print must not corrupt the stream
        self._decode = decode
        self._sending = threading.Lock()
        self._inbox: queue.SimpleQueue[R] = queue.SimpleQueue()

    def run(self, main: Callable[[Self], None]) -> None:
        """Calls `main`. The end of the pipe reaches it as Ctrl-C does, so it leaves no sandbox behind."""
        os.nice(_NICENESS)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # Sent to a whole service, SIGTERM is the parent's to act on.
        signal.signal(signal.SIGTERM, lambda *_: None)
        with suppress(KeyboardInterrupt):
            threading.Thread(target=self._listen, daemon=True).start()
            main(self)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.stderr.flush()
        os._exit(0)

    def receive(self, seconds: float | None = None) -> R | None:
        """The next message, or None if none came in time."""
        try:
            return self._inbox.get(timeout=seconds)
        except queue.Empty:
            return None

    def has_mail(self) -> bool:
        return not self._inbox.empty()

    def send(self, reply: msgspec.Struct) -> None:
        with self._sending, suppress(BrokenPipeError):  # `_listen` deals with that
            self._out.write(frame(reply))
            self._out.flush()

    def _listen(self) -> None:
        try:
            with open(0, "rb", closefd=False) as pipe, suppress(msgspec.DecodeError):  # cut off half way
                for body in frames(pipe):
                    self._inbox.put(self._decode(body))
        finally:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            time.sleep(_CLEAN_UP_SECONDS)
            os._exit(1)
