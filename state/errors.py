"""Everything this package raises on purpose. Each message is fit to show to a user."""


class StateError(Exception):
    pass


class Malformed(StateError):
    """Data from outside does not have the shape that it must."""

    def __init__(self, *problems: str) -> None:
        super().__init__("; ".join(problems))
        self.problems = problems


class ConfigError(StateError):
    pass


class HomeError(StateError):
    pass


class StorageError(StateError):
    pass


class DiskFull(StorageError):
    pass


class UnknownSession(StateError):
    def __init__(self, session_id: str) -> None:
        super().__init__(f"there is no session {session_id}")
