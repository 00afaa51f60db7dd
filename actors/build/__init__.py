"""From an Opentoolfile to a server."""

from .builder import Builder, BuildOutput

__all__ = ["BuildOutput", "Builder"]
