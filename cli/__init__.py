"""The commands, and the one place where the daemon is wired together."""
