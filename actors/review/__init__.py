"""A model's review of a commit: a durable queue of them, and the work of each."""

from .git import Git
from .reviews import Reviews

__all__ = ["Git", "Reviews"]
