"""Tools that speak OpenTool's protocol: JSON-RPC over HTTP, on a port that the daemon chooses."""

from .address import parse_arguments, parse_host_type
from .dialect import OpenToolDialect

__all__ = ["OpenToolDialect", "parse_arguments", "parse_host_type"]
