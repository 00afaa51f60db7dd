"""The Rho Daemon API, and Roost's own routes beside it."""

from .app import Services, rho_app

__all__ = ["Services", "rho_app"]
