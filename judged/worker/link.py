"""A child process's end of its pipes. The child lives only as long as the daemon holds the other end."""

import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from judged.worker.framing import frame, frames
from judged.worker.messages import Reply, Request

_CLEAN_UP_SECONDS = 5
_NICENESS = 5  # so that the daemon answers promptly with every core judging; CPU time decides verdicts


class Link:
    def __init__(self) -> None:
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # a stray print must not corrupt the stream
        self._sending = threading.Lock()
        self._inbox: queue.SimpleQueue[Request] = queue.SimpleQueue()

    def run(self, main: Callable[["Link"], None]) -> None:
        """The end of the pipe reaches `main` as Ctrl-C does, so it unwinds and leaves no sandbox behind."""
        os.nice(_NICENESS)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # Sent to a whole service, SIGTERM is the daemon's to act on.
        signal.signal(signal.SIGTERM, lambda *_: None)
        with suppress(KeyboardInterrupt):
            threading.Thread(target=self._listen, daemon=True).start()
            main(self)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.stderr.flush()
        os._exit(0)

    def receive(self) -> Request:
        return self._inbox.get()

    def send(self, reply: Reply) -> None:
        with self._sending, suppress(BrokenPipeError):  # `_listen` deals with that
            self._out.write(frame(reply))
            self._out.flush()

    def _listen(self) -> None:
        try:
            with open(0, "rb", closefd=False) as pipe, suppress(msgspec.DecodeError):  # cut off half way
                for body in frames(pipe):
                    self._inbox.put(msgspec.msgpack.decode(body, type=Request))
        finally:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            time.sleep(_CLEAN_UP_SECONDS)
            os._exit(1)
