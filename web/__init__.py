"""HTTP and SSE. A handler parses a request, sends one message or makes one query, and renders."""
