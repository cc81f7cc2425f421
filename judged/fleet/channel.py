"""A connection to NATS that is made again whenever it breaks."""

import asyncio
import logging
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress

import nats.errors
from nats.aio.client import Client

from judged.schema.fleet import Invitation

_RETRY_SECONDS = 0.1  # at first; it doubles
_LONGEST_RETRY_SECONDS = 2
_PING_SECONDS = 3
_REFUSAL = "authorization violation"
_NO_CHECK_TIME = 0x200000  # OpenSSL's flag, which the ssl module has no name for
BROKEN = (nats.errors.Error, OSError, TimeoutError)

# nats-py has asyncio warn at the end of each TLS connection, and logs a traceback for a message that it
# cannot parse. Both end in a new connection, which is logged.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received" not in str(record.msg))
logging.getLogger("nats.aio.client").disabled = True


class Channel:
    """`opened` subscribes on each new connection, and `closed` is called when that one has broken."""

    def __init__(
        self,
        way: Invitation,
        opened: Callable[[Client], Awaitable[None]] = lambda client: asyncio.sleep(0),
        closed: Callable[[], None] = lambda: None,
    ) -> None:
        self.client: Client | None = None  # while it is connected
        self.trouble = "not connected yet"  # the last thing that went wrong
        self.refusals = 0  # of its credentials, since it was last connected
        self._way, self._opened, self._closed = way, opened, closed

    async def keep(self) -> None:
        """Stays connected until it is cancelled."""
        pause = _RETRY_SECONDS
        while True:
            client, ended = Client(), asyncio.Event()
            try:
                await self._connect(client, ended)
                await self._opened(client)
                self.client, self.trouble, pause = client, "the connection broke", _RETRY_SECONDS
                self.refusals = 0
                _end_if_cancelled()
                await ended.wait()
            except BROKEN as error:
                await self._note(error)
                self.refusals += _REFUSAL in str(error).lower()
            finally:
                was_open, self.client = self.client, None
                with suppress(Exception):  # nats-py does not expect to close what never opened
                    async with asyncio.timeout(1):
                        await client.close()
            _end_if_cancelled()
            if was_open:
                self._closed()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)

    async def publish(self, subject: str, payload: bytes) -> None:
        """Sends a message, or loses it if there is no connection."""
        if self.client:
            with suppress(*BROKEN):
                await self.client.publish(subject, payload)
            _end_if_cancelled()

    async def _connect(self, client: Client, ended: asyncio.Event) -> None:
        async def on_close() -> None:
            ended.set()

        way = self._way
        connecting = client.connect(
            way.url,
            user=way.user,
            password=way.password,
            tls=self._tls() if way.url.startswith("tls:") else None,
            tls_hostname=way.certificate_name or None,
            allow_reconnect=False,  # its own reconnecting would send stale messages, and ends at a refusal
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            connect_timeout=5,
            ping_interval=_PING_SECONDS,
            max_outstanding_pings=4,
            error_cb=self._note,
            closed_cb=on_close,
        )
        async with asyncio.timeout(20):  # Python 3.11's `wait_for`, if cancelled, logs the failure as lost
            await connecting

    def _tls(self) -> ssl.SSLContext:
        if not self._way.certificate:
            return ssl.create_default_context()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=self._way.certificate)
        if self._way.certificate_name:  # the very certificate is known, so a wrong clock need not matter
            context.verify_flags |= _NO_CHECK_TIME
        return context

    async def _note(self, error: Exception) -> None:
        if not (self.refusals and isinstance(error, ConnectionError)):  # a refusal can outrun its reason
            self.trouble = str(error).removeprefix("nats: ").strip("'") or type(error).__name__


def _end_if_cancelled() -> None:
    """Raises a cancellation that nats-py has swallowed, as it does while it flushes."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
