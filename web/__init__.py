"""Translates between HTTP and the actors. A disconnect can cancel a handler, so none has state."""
