"""Sessions, their generations, and tools."""
