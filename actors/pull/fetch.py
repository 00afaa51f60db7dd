"""A GET that follows redirects only to where a hub may send the daemon."""

import ipaddress
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import httpx2

MAX_REDIRECTS = 5


@asynccontextmanager
async def fetch(
    http: httpx2.AsyncClient,
    registry: str,
    url: str,
    headers: Mapping[str, str],
    timeouts: httpx2.Timeout,
) -> AsyncIterator[httpx2.Response]:
    """Every failure is an `httpx2.RequestError`."""
    hub = httpx2.URL(registry)
    address = next_address(hub, None, url)
    for _ in range(MAX_REDIRECTS + 1):
        # Encoded, a small body could stand for one of any size.
        plain = {**headers, "Accept-Encoding": "identity"}
        async with http.stream("GET", address, headers=plain, timeout=timeouts) as response:
            if not response.has_redirect_location:
                yield response
                return
        address = next_address(hub, address, response.headers["Location"])
    raise httpx2.RequestError(f"there were more than {MAX_REDIRECTS} redirects")


def next_address(hub: httpx2.URL, previous: httpx2.URL | None, text: str) -> httpx2.URL:
    """No message repeats the address, whose query is often a signature."""
    try:
        url = previous.join(text) if previous else httpx2.URL(text)
        is_plain = url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 65536
    except (httpx2.InvalidURL, ValueError):
        is_plain = False
    if not is_plain or url.userinfo or url.fragment:
        raise httpx2.RequestError("the address is not an http or https URL without a user or a #")
    if previous and (previous.scheme, url.scheme) == ("https", "http"):
        raise httpx2.RequestError("a redirect leads from https to http")
    if _reach(url.host) not in (None, _reach(hub.host)):
        raise httpx2.RequestError(f"a hub elsewhere may not send the daemon to {url.host}")
    return url


def _reach(host: str) -> str | None:
    """For an address that means something else from here than it does from the hub."""
    host = host.rstrip(".")
    if host == "localhost" or host.endswith(".localhost"):
        return "machine"
    with suppress(OSError, ValueError):  # As the resolver reads it, where 2130706433 is loopback.
        host = socket.inet_ntoa(socket.inet_aton(host))
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    address = getattr(address, "ipv4_mapped", None) or address
    if address.is_loopback or address.is_unspecified:
        return "machine"
    return "link" if address.is_link_local else None
