"""`/mcp`: the whole pool as one MCP server."""

from .endpoint import Endpoint
from .routes import MAX_BODY_SIZE, PATH, mcp_routes

__all__ = ["MAX_BODY_SIZE", "PATH", "Endpoint", "mcp_routes"]
