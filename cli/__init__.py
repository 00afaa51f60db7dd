"""The `roost` command, and the assembly of the daemon that it starts."""
