"""OpenTool's `.ots` archives, and the store that keeps them."""
