"""Network addresses, as text."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network


@lru_cache(maxsize=4096)
def is_within(address: str, networks: tuple[str, ...]) -> bool:
    parsed = _parsed(address)
    return parsed is not None and any(parsed in ip_network(network) for network in networks)


@lru_cache(maxsize=4096)
def party(address: str) -> str:
    """What limits are counted against. One IPv6 host can pick any address of its /64."""
    parsed = _parsed(address)
    if isinstance(parsed, IPv6Address):
        return str(ip_network((int(parsed), 64), strict=False))
    return str(parsed or "unknown")


def _parsed(address: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        parsed = ip_address(address)
        return getattr(parsed, "ipv4_mapped", None) or parsed
    return None
