"""The OpenTool Daemon port."""

from .app import PREFIX, opentool_app

__all__ = ["PREFIX", "opentool_app"]
