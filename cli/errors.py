class CommandError(Exception):
    """Ends the command with one message and no traceback."""

    exit_status = 1


class DaemonNotRunning(CommandError):
    exit_status = 3  # What init scripts and systemctl use for "not running".
