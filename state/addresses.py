"""Tests of URLs and hosts, by their text alone."""

import ipaddress
import re
from urllib.parse import urlsplit


def is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        located = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return False
    return bool(located) and not re.search(r"[\x00-\x20\x7f]", text)


def is_plain_url(text: str) -> bool:
    return is_url(text) and not re.search("[@?#]", text)


def is_address(text: str) -> bool:
    try:
        return "%" not in str(ipaddress.ip_address(text))
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or (
        is_address(host) and ipaddress.ip_address(host).is_loopback
    )
