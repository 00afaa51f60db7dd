class CommandError(Exception):
    """Ends the command with one message and no traceback."""

    def __init__(self, message: str, exit_status: int = 1) -> None:
        super().__init__(message)
        self.exit_status = exit_status
