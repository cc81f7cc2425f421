"""Where a request over TCP came from. Only a configured proxy is believed about that."""

from aiohttp import web

from judged.addresses import is_within, party

TRUSTED = web.AppKey("trusted proxies", tuple[str, ...])


def address(request: web.Request) -> str:
    """The caller's address. Each proxy appends what it saw, and what stands before is the client's claim."""
    seen, hops = request.remote or "", _forwarded(request, "For")
    while hops and is_within(seen, request.app[TRUSTED]):
        seen = hops.pop()
    return seen


def client(request: web.Request) -> str:
    """What the caller's limits are counted against."""
    return party(address(request))


def host(request: web.Request) -> str:
    """The host that was asked for, as the browser spelled it."""
    return (_forwarded(request, "Host") or [request.host])[-1]


def is_secure(request: web.Request) -> bool:
    return (_forwarded(request, "Proto") or [request.scheme])[-1] == "https"


def believed(request: web.Request, header: str) -> list[str]:
    """The header's lines, if a trusted proxy has sent them."""
    lines = request.headers.getall(header, [])
    return lines if lines and is_within(request.remote or "", request.app[TRUSTED]) else []


def _forwarded(request: web.Request, what: str) -> list[str]:
    return [value.strip() for line in believed(request, f"X-Forwarded-{what}") for value in line.split(",")]
