"""The Rho Daemon API, and Roost's own routes beside it."""

from .app import rho_app

__all__ = ["rho_app"]
