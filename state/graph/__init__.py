"""Rho's portable graphs: those that producers send, and those made from a session."""
