"""A typed client for the daemon. Start with `Client.connect()`."""

from . import models
from .client import Client
from .errors import ApiError, ClientError, ConnectionFailed, DaemonNotRunning, LocalError

__all__ = [
    "ApiError",
    "Client",
    "ClientError",
    "ConnectionFailed",
    "DaemonNotRunning",
    "LocalError",
    "models",
]
