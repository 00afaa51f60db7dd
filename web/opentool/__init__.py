"""The OpenTool Daemon API. Its `app` is a tenth of start-up, so it is loaded when first called."""

from .gate import Gate

__all__ = ["Gate"]
