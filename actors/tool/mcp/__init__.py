"""Tools that speak MCP. The SDK is heavy, so only `dialect` and what it names are always loaded."""

from .dialect import INSTANCE, McpDialect

__all__ = ["INSTANCE", "McpDialect"]
