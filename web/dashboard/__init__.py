"""The dashboard: the files in `static/`, and the one route that only they need."""

from .routes import BLUEPRINT, dashboard_routes

__all__ = ["BLUEPRINT", "dashboard_routes"]
