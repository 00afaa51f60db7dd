"""From a hub to a server."""

from .hub import MEDIA_TYPE
from .puller import Puller, PullStage
from .reference import Reference

__all__ = ["MEDIA_TYPE", "PullStage", "Puller", "Reference"]
