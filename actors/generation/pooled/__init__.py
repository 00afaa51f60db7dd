"""The pool's functions, as an agent sees and calls them."""

from .functions import PooledFunctions

__all__ = ["PooledFunctions"]
