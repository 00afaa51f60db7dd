"""Tools that speak OpenTool's protocol: JSON-RPC over HTTP, on a port that the daemon chooses."""

from .address import LOOPBACK, Ports, parse_arguments, parse_host_type
from .dialect import OpenToolDialect

__all__ = ["LOOPBACK", "OpenToolDialect", "Ports", "parse_arguments", "parse_host_type"]
