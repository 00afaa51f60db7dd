"""The live supervision tree, and what its processes consume. Nothing here runs unless asked."""

from .tree import TreeNode, Watcher

__all__ = ["TreeNode", "Watcher"]
