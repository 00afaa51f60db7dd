"""The Rho Daemon API, and Roost's own routes beside it."""

from .app import Services, rho_app
from .overview import Overview

__all__ = ["Overview", "Services", "rho_app"]
