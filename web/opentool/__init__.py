"""The OpenTool Daemon API."""

from .app import opentool_app
from .gate import Gate

__all__ = ["Gate", "opentool_app"]
