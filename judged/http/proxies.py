"""Where a request over TCP came from. Only a configured proxy is believed about that."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp import web

TRUSTED = web.AppKey("trusted proxies", tuple[str, ...])


@lru_cache(maxsize=4096)
def is_proxy(address: str, proxies: tuple[str, ...]) -> bool:
    parsed = _parsed(address)
    return parsed is not None and any(parsed in ip_network(proxy) for proxy in proxies)


def party(address: str) -> str:
    """What limits are counted against. One IPv6 host can pick any address of its /64."""
    parsed = _parsed(address)
    if isinstance(parsed, IPv6Address):
        return str(ip_network((int(parsed), 64), strict=False))
    return str(parsed or "unknown")


def client(request: web.Request) -> str:
    """The caller's address. Each proxy appends what it saw, and what stands before is the client's claim."""
    proxies = request.app[TRUSTED]
    address, hops = request.remote or "", _forwarded(request, "For")
    while hops and is_proxy(address, proxies):
        address = hops.pop()
    return party(address)


def host(request: web.Request) -> str:
    """The host that was asked for, as the browser spelled it."""
    return (_forwarded(request, "Host") or [request.host])[-1]


def is_secure(request: web.Request) -> bool:
    return (_forwarded(request, "Proto") or [request.scheme])[-1] == "https"


def _forwarded(request: web.Request, what: str) -> list[str]:
    lines = request.headers.getall(f"X-Forwarded-{what}", ())
    if not (lines and is_proxy(request.remote or "", request.app[TRUSTED])):
        return []
    return [value.strip() for line in lines for value in line.split(",")]


def _parsed(address: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        parsed = ip_address(address)
        return getattr(parsed, "ipv4_mapped", None) or parsed
    return None
